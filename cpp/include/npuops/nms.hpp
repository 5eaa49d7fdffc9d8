// Non-maximum suppression: exact, greedy, and linear in memory.
#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <vector>

#include "npuops/boxes.hpp"
#include "npuops/masks.hpp"

namespace npuops {

// Contiguous scores. No other type compiles.
struct Scores {
  template <class Range>
    requires RangeOf<Range, float> || RangeOf<Range, double> || RangeOf<Range, std::int64_t> ||
                 RangeOf<Range, std::uint64_t>
  Scores(const Range& values)
      : data(std::data(values)),
        size(std::ssize(values)),
        dtype(dtype_of<std::remove_cvref_t<decltype(values[0])>>()) {}
  Scores(FloatInput values)
      : data(values.data),
        size(values.size),
        dtype(values.wide ? DType::Float64 : DType::Float32) {}

  const void* const data;
  const Index size;
  const DType dtype;
};

// Boxes go by falling score, and equal scores by rising row.
struct Detections {
  Boxes boxes;
  Scores scores;
  std::span<const Index> labels{};  // only boxes of one label meet; if empty, all do
};

// Passes scores that are no less. An integer is compared with integer scores exactly.
struct ScoreThreshold {
  ScoreThreshold(double least) : value(least) {}
  template <std::integral T>
  ScoreThreshold(T least) : value(static_cast<double>(least)), is_whole(true), whole(least) {}

  double value;
  bool is_whole = false;
  __int128 whole = 0;
};

struct NmsOptions {
  double iou_threshold = 0.5;
  std::optional<ScoreThreshold> score_threshold{};  // rows that do not pass are never read
  std::optional<Index> max_output{};
  Mode mode = Mode::Iou;
};

// The rows that no kept box overlaps by more than the threshold, best first.
NPUOPS_API std::vector<Index> nms(const Detections& detections, const NmsOptions& options = {});

// As `nms`, and gives each row its owner: itself if kept, the best kept box that dropped it, or -1
// if it took no part or `max_output` left its owner out.
NPUOPS_API std::vector<Index> nms_groups(const Detections& detections, std::span<Index> owners,
                                         const NmsOptions& options = {});

// Means and soft NMS take scores as weights, all of which must be finite and not negative.

enum class MergeMethod : std::uint8_t {
  Mean,  // weighted by score; not for polygons or masks
  // The least shape of the format around the group. For Format::Quad that is the convex hull, or
  // if that has more than four corners, the least rectangle. For polygons it is the convex hull,
  // and for masks all their pixels.
  Union,
};
inline constexpr Named<MergeMethod> kMergeMethodNames[] = {
    {"mean", MergeMethod::Mean},
    {"union", MergeMethod::Union},
};

struct Merged {
  std::vector<Index> kept;
  std::vector<double> boxes;       // a row for each kept box, in the form of that box
  std::vector<Index> ring_starts;  // for polygons, whose `boxes` are points: as Rings takes them
  std::optional<Masks> masks{};    // for masks, which have no `boxes`
  std::vector<double> scores;      // only with `sources`
};

// One shape for each group of `nms_groups`. `sources` is the number of models or views that were
// pooled. With it, a group's score is the sum of its scores over the larger of its size and
// `sources`, and both the order and `max_output` go by that score.
NPUOPS_API Merged merge_boxes(const Detections& detections, const NmsOptions& options = {},
                              MergeMethod method = MergeMethod::Mean,
                              std::optional<Index> sources = {});

// An overlap multiplies the score by exp(-overlap^2 / sigma), or with `linear`, if it exceeds
// `iou_threshold`, by 1 - overlap. A box is dropped once its score fails `score_threshold`.
struct Decay {
  bool linear = false;
  double sigma = 0.5;
};

struct Rescored {
  std::vector<Index> kept;  // best first
  std::vector<double> scores;
};

NPUOPS_API Rescored soft_nms(const Detections& detections,
                             const NmsOptions& options = {.iou_threshold = 0.3,
                                                          .score_threshold = 0.001},
                             Decay decay = {});

}  // namespace npuops
