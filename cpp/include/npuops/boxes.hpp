// Sets of shapes. Arithmetic on them is float64, and the same to the bit on every instruction set.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "npuops/array.hpp"
#include "npuops/formats.hpp"

namespace npuops {

inline constexpr Index kMaxBoxes = INT32_MAX;

// Within these bounds, which hold all of float32, no product in the geometry leaves float64.
inline constexpr double kMaxCoordinate = 1e60;
inline constexpr double kMinSide = 1e-60;

// An overlap exceeds a threshold when it is larger by more than this.
inline constexpr double kTieMargin = 1e-12;

struct Angles {
  bool degrees = false;
  bool clockwise = true;  // in an image, where y points down
};

// What becomes of a row that is not finite, has a negative side or is out of bounds.
enum class BadRows : std::uint8_t {
  Refuse,   // a call throws before it writes anything
  Padding,  // it overlaps nothing
  // As Padding, but its dense overlaps and losses are NaN. Where those have a weight, so are the
  // gradients of both rows. Suppression leaves it out.
  NaN,
};
inline constexpr Named<BadRows> kBadRowsNames[] = {
    {"refuse", BadRows::Refuse},
    {"padding", BadRows::Padding},
    {"nan", BadRows::NaN},
};

enum class NegativeSides : std::uint8_t {
  Bad,
  BySize,
  BySizeIfBoth,  // a rectangle turned by half a turn
};
inline constexpr Named<NegativeSides> kNegativeSidesNames[] = {
    {"bad", NegativeSides::Bad},
    {"by size", NegativeSides::BySize},
    {"by size if both", NegativeSides::BySizeIfBoth},
};

struct BoxOptions {
  Angles angles{};
  BadRows bad_rows = BadRows::Refuse;
  NegativeSides negative_sides = NegativeSides::Bad;
  std::span<const Index> axes{};  // of the array of shapes, if it has several: batches, then N
  const char* name = "boxes";     // for error messages
};

class ShapeStore;

// Shapes that no fixed number of columns can hold, such as `Polygons` and `Masks`. They never
// change, so copies share them.
class NPUOPS_API IndirectShapes {
 protected:
  explicit IndirectShapes(std::shared_ptr<const ShapeStore> store);

 private:
  friend class Boxes;

  std::shared_ptr<const ShapeStore> store_;
};

// Contiguous rows, one a shape. Their values are checked by the calls that read them.
class NPUOPS_API Boxes {
 public:
  Boxes(FloatInput values, Format layout, const BoxOptions& how = {});
  Boxes(const IndirectShapes& shapes, const BoxOptions& how = {});

  std::span<const Index> axes() const {
    return options.axes.empty() ? std::span(&count, 1) : options.axes;
  }

  const void* const data;
  const bool wide;  // doubles, else floats
  const Format format;
  const Index count;
  const BoxOptions options;
  const ShapeStore* const store = nullptr;  // for Format::Indirect
};

// What the intersection is divided by.
enum class Mode : std::uint8_t {
  Iou,           // the union
  Iof,           // the first shape; in suppression, the one that may be dropped
  Ios,           // the smaller shape
  Intersection,  // nothing; only dense overlaps take it
};
inline constexpr Named<Mode> kModeNames[] = {
    {"iou", Mode::Iou},
    {"iof", Mode::Iof},
    {"ios", Mode::Ios},
};

// Throws for the first bad row, as any other call would.
NPUOPS_API void validate(const Boxes& boxes);

}  // namespace npuops
