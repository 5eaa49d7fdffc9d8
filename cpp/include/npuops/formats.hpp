// The table of shape formats. Every switch over Format is exhaustive and has no default, so a new
// one fails to compile until each has been told of it.
#pragma once

#include <cstdint>

#include "npuops/names.hpp"

namespace npuops {

enum class Format : std::uint8_t {
  Xyxy,         // left, top, right, bottom
  Xywh,         // left, top, w, h
  Cxcywh,       // cx, cy, w, h
  Rotated,      // cx, cy, w, h, angle
  RotatedXyxy,  // x1, y1, x2, y2, angle: the upright box, turned about its centre
  Quad,         // x1, y1, ..., x4, y4
  Cuboid,       // cx, cy, cz, dx, dy, dz, yaw
  Footprint,    // a cuboid's columns, seen from above
  Indirect,     // bounds as in Xyxy, size and row of a shape that `IndirectShapes` keeps
};
inline constexpr Format kLastFormat = Format::Indirect;

// What a row is made into, for arithmetic.
enum class ShapeKind : std::uint8_t { Xyxy, Upright, Rectangle, Quad, Indirect, Cuboid };
inline constexpr int kShapeKindCount = 6;

struct FormatInfo {
  const char* name;
  ShapeKind kind;
  int columns;
  int first_side, sides;  // the columns that hold sides, or far corners
  bool by_far_corner;     // a side is that column less the one `sides` before it
};

constexpr FormatInfo info_of(Format format) {
  switch (format) {
    case Format::Xyxy:
      return {"xyxy", ShapeKind::Xyxy, 4, 2, 2, true};
    case Format::Xywh:
      return {"xywh", ShapeKind::Upright, 4, 2, 2, false};
    case Format::Cxcywh:
      return {"cxcywh", ShapeKind::Upright, 4, 2, 2, false};
    case Format::Rotated:
      return {"cxcywhr", ShapeKind::Rectangle, 5, 2, 2, false};
    case Format::RotatedXyxy:
      return {"xyxyr", ShapeKind::Rectangle, 5, 2, 2, true};
    case Format::Quad:
      return {"corners", ShapeKind::Quad, 8, 0, 0, false};
    case Format::Cuboid:
      return {"3d", ShapeKind::Cuboid, 7, 3, 3, false};
    case Format::Footprint:
      return {"bev", ShapeKind::Rectangle, 7, 3, 3, false};
    case Format::Indirect:
      return {"indirect", ShapeKind::Indirect, 6, 0, 0, false};
  }
  __builtin_unreachable();
}

constexpr bool is_upright(ShapeKind kind) {
  return kind == ShapeKind::Xyxy || kind == ShapeKind::Upright;
}
constexpr bool is_upright(Format format) { return is_upright(info_of(format).kind); }

constexpr Named<Format> named(Format format) { return {info_of(format).name, format}; }

// The formats that a user may name for an array of rows.
inline constexpr Named<Format> kFormatNames[] = {
    named(Format::Xyxy), named(Format::Xywh),   named(Format::Cxcywh),    named(Format::Rotated),
    named(Format::Quad), named(Format::Cuboid), named(Format::Footprint),
};

}  // namespace npuops
