// Instance masks, kept as runs of pixels. Pixel (x, y) is the square from (x, y) to (x + 1, y + 1).
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuops/polygons.hpp"

namespace npuops {

// Of the image of a mask, in pixels.
inline constexpr Index kMaxImageSide = 1 << 20;
// Of a polygon that is filled, which may leave its image.
inline constexpr double kMaxFilledCoordinate = 1e8;

struct PixelSize {
  Index height, width;

  bool operator==(const PixelSize&) const = default;
};

// COCO's run-length encoding: the lengths of runs of 0 and 1 in turn, down one column after
// another.
struct Rle {
  PixelSize size;
  std::string_view text{};          // the compressed form
  std::span<const Index> counts{};  // the plain form, which is read if there is no text
};

// Mask k has the text from starts[k] to starts[k + 1].
struct RleTexts {
  std::string text;
  std::vector<Index> starts;
};

// What the rings of one polygon cover.
enum class Fill : std::uint8_t {
  Union,    // what any of them does, as in COCO
  EvenOdd,  // what an odd number of them do, as in `Polygons`
};

// Masks for any number of calls, which take them as `Boxes`. Each has its own image size, but a
// call that would compare two of different sizes throws. `name` calls the input in errors.
class NPUOPS_API Masks : public IndirectShapes {
 public:
  // Each array is (H, W) or (N, H, W), of any type. A mask holds only 0 and 1, or only 0 and 255.
  static Masks from_dense(std::span<const ArrayView> arrays, const char* name = "masks");
  static Masks from_rle(std::span<const Rle> rles, const char* name = "masks");
  // The very pixels that pycocotools fills. There is one size for all, or one for each.
  static Masks from_polygons(const Rings& polygons, std::span<const PixelSize> sizes,
                             Fill fill = Fill::Union, const char* name = "polygons");
  // COCO's segmentations: mask k is rles[k], or if that has only a size, polygon k.
  static Masks from_segmentations(std::span<const Rle> rles, const Rings& polygons,
                                  const char* name = "masks");

  // These two copy no pixels.
  static Masks concatenate(std::span<const Masks> parts);
  Masks select(std::span<const Index> rows) const;

  Index size() const;
  PixelSize image_size(Index row) const;

  // The very bytes that pycocotools writes.
  RleTexts to_rle() const;

  // For the library, which makes the stores.
  explicit Masks(std::shared_ptr<const ShapeStore> store) : IndirectShapes(std::move(store)) {}
};

}  // namespace npuops
