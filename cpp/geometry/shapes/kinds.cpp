#include "geometry/shapes/kinds.hpp"

#include <optional>
#include <string_view>

#include "geometry/polygons/polygon_store.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

using enum ShapeKind;
constexpr std::optional<ShapeKind> kNever;

// The cheapest kind that holds both exactly. An upright box meets a rectangle as a quad, because
// its centre need not fit a double.
// clang-format off
constexpr std::optional<ShapeKind> kCommonKinds[kShapeKindCount][kShapeKindCount] = {
    //               Xyxy      Upright   Rectangle  Quad      Indirect  Cuboid
    /* Xyxy      */ {Xyxy,     Upright,  Quad,      Quad,     Indirect, kNever},
    /* Upright   */ {Upright,  Upright,  Quad,      Quad,     Indirect, kNever},
    /* Rectangle */ {Quad,     Quad,     Rectangle, Quad,     Indirect, kNever},
    /* Quad      */ {Quad,     Quad,     Quad,      Quad,     Indirect, kNever},
    /* Indirect  */ {Indirect, Indirect, Indirect,  Indirect, Indirect, kNever},
    /* Cuboid    */ {kNever,   kNever,   kNever,    kNever,   kNever,   Cuboid},
};
// clang-format on

// A store answers only for shapes of its own sort. Boxes that meet one are stored as polygons.
std::string_view stored_as(const Boxes& boxes) {
  return boxes.store != nullptr ? boxes.store->name : PolygonStore::kName;
}

[[noreturn]] void refuse_formats(const Boxes& a, const Boxes& b, const char* expected) {
  fail(std::string("the formats are \"") + format_name(a) + "\" and \"" + format_name(b) +
       "\"; expected " + expected + ".");
}

}  // namespace

ShapeKind common_kind(const Boxes& a, const Boxes& b) {
  const auto number_of = [](const Boxes& set) {
    return static_cast<int>(info_of(set.format).kind);
  };
  const std::optional<ShapeKind> kind = kCommonKinds[number_of(a)][number_of(b)];
  if (!kind) refuse_formats(a, b, "two that have areas, or two that have volumes");
  if (*kind == Indirect && stored_as(a) != stored_as(b)) refuse_formats(a, b, "the same for both");
  return *kind;
}

const char* format_name(const Boxes& boxes) {
  return boxes.store != nullptr ? boxes.store->name : info_of(boxes.format).name;
}

Index pair_cost(const Boxes& a, const Boxes& b) {
  const auto parts_of = [](const Boxes& set) {
    return set.store != nullptr ? set.store->mean_parts : 0;
  };
  return 1 + parts_of(a) + parts_of(b);
}

}  // namespace npuops
