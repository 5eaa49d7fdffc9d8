#include "detection/head_checks.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "detection/head_reader.hpp"
#include "geometry/shapes/plane.hpp"
#include "runtime/checks.hpp"

namespace npuops {
namespace {

// How far outside [0, 1] rounding may put a score: five steps of an int8 output.
constexpr double kRounding = 0.02;
constexpr double kConfident = 0.25;  // a score that stands for an object
constexpr double kFaint = 0.05;      // a score that does not
// Where there is an objectness, class scores are trained only on objects, and stay high elsewhere.
// The first decile of the anchors' best scores was under 1e-4 in a trained YOLOv8, and 0.005 or
// more in a YOLOX. Heads with an objectness come with their anchors first, so the other layout gets
// more room, which a vocabulary of thousands may need.
constexpr double kBackgroundAnchorsFirst = 0.001;
constexpr double kBackgroundChannelsFirst = 0.005;

// Below this many anchors a raw head is made up or cut down, and no statistic of it means anything.
// The smallest real one, of a 64 x 64 input, has 84.
constexpr Index kFewestRealAnchors = 64;
constexpr Index kSampleSize = 32;
constexpr Index kFewestSampled = 16;       // anchors, for a share of them to mean anything
constexpr Index kFewestRows = 8;           // the same, of final rows
constexpr Index kMostQueries = 1000;       // of a DETR; also the anchors of a 224 x 224 input
constexpr Index kMostUnsortedRows = 2000;  // exports sort their final rows
constexpr Index kMaskCoefficients = 32;

// A NaN is left to the decoder, which names it.
bool is_outside_unit(double value) { return value < -kRounding || value > 1 + kRounding; }
bool is_inside_unit(Point p) { return !is_outside_unit(p.x) && !is_outside_unit(p.y); }

struct Anchor {
  Point centre, sides;  // the first four channels, whatever they really hold
  double first_score;   // the fifth, where YOLOv5 has its objectness
  double best_score;
  Index best_class;
  double last[3];  // the last three channels
};
using Anchors = std::vector<Anchor>;

bool is_in_fractions(const Anchor& a) {
  return is_inside_unit(a.centre) && is_inside_unit(a.sides);
}
// These two read the box as x1, y1, x2, y2.
bool is_inverted(const Anchor& a) { return a.sides.x < a.centre.x || a.sides.y < a.centre.y; }
bool is_narrow(const Anchor& a) { return a.sides.x < 1.5 * a.centre.x; }

template <class Test>
double share_of(const Anchors& anchors, Test test) {
  return static_cast<double>(std::ranges::count_if(anchors, test)) /
         static_cast<double>(std::max<std::size_t>(anchors.size(), 1));
}
template <class Test>
bool most(const Anchors& anchors, Test test) {
  return share_of(anchors, test) > 0.5;
}
// More than objects can cover: they are found at one stride, and a head has several.
template <class Test>
bool nearly_all(const Anchors& anchors, Test test) {
  return share_of(anchors, test) >= 0.9;
}
template <class Test>
bool all(const Anchors& anchors, Test test) {
  return share_of(anchors, test) == 1;
}

// Padding, or the constant of an array that only warms a program up.
bool is_filler(const double* values) {
  const bool is_constant = std::count(values, values + 5, values[0]) == 5;
  return is_constant || (values[2] == 0 && values[3] == 0);
}

// Anchors spread evenly over the head, and the best one, without fillers.
Anchors sample_of(const HeadReader& head, Index image, const BestScores& best) {
  Anchors sample;
  sample.reserve(kSampleSize + 1);
  const auto add = [&](Index anchor) {
    double first[kMaxVectorLanes];
    double last[kMaxVectorLanes];
    head.read(image, anchor, 0, 5, first);
    if (is_filler(first)) return;
    head.read(image, anchor, head.channels() - 3, 3, last);
    sample.push_back({.centre = {first[0], first[1]},
                      .sides = {first[2], first[3]},
                      .first_score = first[4],
                      .best_score = best.scores[anchor],
                      .best_class = best.classes[anchor],
                      .last = {last[0], last[1], last[2]}});
  };
  Index step = std::max<Index>((head.anchors() - 1) / (kSampleSize - 1), 1);
  if (step > 2 && step % 2 == 0) --step;  // an odd step does not keep to a few columns of a grid
  const Index end = std::min(head.anchors(), kSampleSize * step);
  for (Index anchor = 0; anchor < end; anchor += step) add(anchor);
  if (best.top && (*best.top >= end || *best.top % step != 0)) add(*best.top);
  return sample;
}

Objection looks_like(const HeadReader& head, const std::string& what) {
  return "head has shape " + text_of(head.shape()) + " and looks like " + what;
}

// x2 > x1 and y2 > y1 throughout. A large box's sides also exceed its centre, but by far.
bool holds_corners(const Anchors& anchors) {
  return std::ranges::none_of(anchors, is_inverted) && share_of(anchors, is_narrow) >= 0.25;
}

Objection check_units(const HeadReader& head, const Anchors& sample, const DecodeOptions& options) {
  if (options.normalized && most(sample, [](const Anchor& a) { return a.sides.x > 8; }))
    return looks_like(head, "boxes in pixels, but normalized=True says fractions. Leave it out.");
  if (!options.normalized && !options.image_sizes.empty() && all(sample, is_in_fractions)) {
    return looks_like(head,
                      "boxes in fractions of the input, which image_size would take for pixels. "
                      "Pass normalized=True.");
  }
  return std::nullopt;
}

// Whether the array's second axis lists detections: falling scores, and whole numbers as classes.
bool lists_detections(const HeadReader& rows, Index image) {
  double values[kMaxVectorLanes];
  double previous = 1 + kRounding;
  for (Index row = 0; row < rows.anchors(); ++row) {
    rows.read(image, row, 0, HeadReader::kClassChannel + 1, values);
    const double score = values[HeadReader::kBoxChannels];
    const double label = values[HeadReader::kClassChannel];
    const bool is_detection = !is_filler(values) && score > 0 && values[3] > 0;
    if (row == 0 && !is_detection) return false;
    const bool falls = score <= previous && score >= 0;
    if (!falls || label != std::trunc(label)) return false;
    previous = score;
  }
  return true;
}

// For a head that is being read as a raw one.
Objection check_not_final(const HeadReader& head, Index image, const DecodeOptions& options) {
  const Index rows = head.shape()[1];
  const Index columns = head.shape()[2];
  // A few rows can fit by chance, so there the caller's word counts.
  if (columns <= HeadReader::kClassChannel || (options.layout && rows < kFewestSampled))
    return std::nullopt;
  if (!lists_detections(head.as(HeadLayout::Anchors), image)) return std::nullopt;
  if (columns == 6)
    return looks_like(head, "final upright rows. Pass it to decode_boxes, without layout.");
  if (columns == 7) {
    return looks_like(head,
                      "final rows of cx, cy, w, h, score, class, angle. If it is, pass it to "
                      "decode_obb, without layout.");
  }
  return looks_like(head,
                    "the final rows of a segment or pose model. For their boxes, pass "
                    "head[..., :6] to decode_boxes, without layout.");
}

// The channels before `end`, as the caller would index them.
std::string channels_up_to(const HeadReader& head, const std::string& end) {
  return (head.layout() == HeadLayout::Channels ? "head[:, :" : "head[..., :") + end + "]";
}

Objection looks_rotated(const HeadReader& head, const std::string& evidence) {
  return looks_like(head, "a head of rotated boxes, whose last channel is an angle: " + evidence +
                              " For YOLO-OBB, use decode_obb.");
}

Objection looks_like_task(const HeadReader& head, const std::string& task,
                          const std::string& evidence) {
  return looks_like(head, "a " + task + " model's head: " + evidence +
                              " For the boxes of a YOLOv8 or later with C classes, pass " +
                              channels_up_to(head, "4 + C") + " to decode_boxes.");
}

// For a head with a class score outside [0, 1]. Reads all of it, to say what it holds instead.
Objection explain_range(const HeadReader& head, Index image) {
  const Index end = HeadReader::kBoxChannels + head.classes();
  Index channel = HeadReader::kBoxChannels;
  Range range = head.range_of(image, channel);
  while (channel + 1 < end && !is_outside_unit(range.least) && !is_outside_unit(range.most))
    range = head.range_of(image, ++channel);
  const std::string evidence = "channel " + std::to_string(channel) + " holds values from " +
                               text_of(range.least, 4) + " to " + text_of(range.most, 4) +
                               "; expected class scores in [0, 1].";
  const Index remaining = head.channels() - channel;
  if (channel == HeadReader::kBoxChannels) {
    return looks_like(head, "logits, quantised values or another layout: " + evidence +
                                " A YOLO head's scores need their sigmoid, or dequantising. "
                                "DETR's logits are not decoded here.");
  }
  if (remaining == 1) return looks_rotated(head, evidence);
  const bool is_in_pixels = range.most > 32;  // no mask coefficient is so large
  if (!is_in_pixels && head.channels() > HeadReader::kBoxChannels + kMaskCoefficients)
    return looks_like_task(head, "segment or pose", evidence);
  return looks_like_task(head, "pose", evidence);
}

// The best scores are all known. For negative ones it is enough to search the last class, since
// extra channels come last, and the best anchor.
bool has_scores_out_of_range(const HeadReader& head, Index image, const BestScores& best,
                             const Anchors& sample) {
  const auto is_bad = [](const Anchor& anchor) { return is_outside_unit(anchor.best_score); };
  if (std::ranges::any_of(sample, is_bad)) return true;
  const Index last_class = HeadReader::kBoxChannels + head.classes() - 1;
  if (is_outside_unit(head.least_of(image, last_class))) return true;
  const Buffer<double> values(head.classes() + kMaxVectorLanes);
  head.read(image, best.top.value_or(0), HeadReader::kBoxChannels, head.classes(), values.data());
  return std::any_of(values.data(), values.data() + head.classes(), is_outside_unit);
}

// Whether last[first] and the channel after it stay near the centre, as a keypoint does. Scores
// near 0 give a ratio of 1, and random ones 2/3.
bool follows_centre(const Anchors& sample, int first) {
  double distance = 0;
  double scale = 0;
  for (const Anchor& a : sample) {
    distance += std::abs(a.last[first] - a.centre.x) + std::abs(a.last[first + 1] - a.centre.y);
    scale += a.centre.x + a.centre.y;
  }
  return distance < 0.35 * scale;
}

// The anchors of three or four grids, each with half the last one's side.
bool is_count_of_grids(Index anchors) { return anchors % 21 == 0 || anchors % 85 == 0; }

// For a head whose first four channels all lie in [0, 1].
Objection check_fractions(const HeadReader& head, const Anchors& sample) {
  if (most(sample, [](const Anchor& a) { return a.centre.x < 0.1 && a.centre.y < 0.1; })) {
    return looks_like(head,
                      "class scores without boxes, or a DETR's queries along the wrong axis: its "
                      "first four channels are mostly near 0; expected cx, cy, w, h.");
  }
  if (head.layout() == HeadLayout::Anchors && head.anchors() <= kMostQueries &&
      !is_count_of_grids(head.anchors())) {
    return looks_like(head,
                      "RT-DETR's queries, which this function does not decode: its boxes are "
                      "fractions, and no YOLO has that number of anchors.");
  }
  return std::nullopt;
}

Objection check_boxes(const HeadReader& head, const Anchors& sample) {
  // On a small input, ordinary boxes can be larger than the image.
  if (head.anchors() <= kMostQueries) return std::nullopt;
  const auto is_offset = [](const Anchor& a) { return a.centre.x < 4 && a.centre.y < 4; };
  if (all(sample, is_offset) && most(sample, [](const Anchor& a) { return a.sides.x > 1; })) {
    return looks_like(head,
                      "YOLOX's offsets from a grid and logarithms of sides, which this function "
                      "does not decode; expected cx, cy, w, h.");
  }
  if (holds_corners(sample))
    return looks_like(head, "boxes as x1, y1, x2, y2; expected cx, cy, w, h.");
  return std::nullopt;
}

Objection looks_like_objectness(const HeadReader& head, const std::string& evidence) {
  return looks_like(head,
                    "a YOLOv5, v6, v7 or YOLOX head, whose fifth channel is an objectness, which "
                    "this function does not decode: " +
                        evidence);
}

// In a plain head most anchors are background, and score near 0 in every class.
Objection check_scores(const HeadReader& head, const Anchors& sample) {
  if (head.classes() < 2) return std::nullopt;
  if (head.classes() > 2 && (follows_centre(sample, 0) || follows_centre(sample, 1)))
    return looks_like_task(head, "pose", "its last channels follow the boxes' centres.");
  const auto wins_everywhere = [&](Index label) {
    return nearly_all(
        sample, [=](const Anchor& a) { return a.best_class == label && a.best_score > kFaint; });
  };
  if (wins_everywhere(0)) return looks_like_objectness(head, "it is high at nearly every anchor.");
  const bool anchors_first = head.layout() == HeadLayout::Anchors;
  const double background = anchors_first ? kBackgroundAnchorsFirst : kBackgroundChannelsFirst;
  const bool has_objectness =
      nearly_all(sample, [=](const Anchor& a) { return a.best_score > background; }) &&
      most(sample, [](const Anchor& a) { return a.first_score < 0.1 * a.best_score; });
  // An angle in [0, 1] wins everywhere, and so does YOLOv5's only class. The layout tells which.
  if (!head.has_angle() && !(has_objectness && anchors_first) &&
      wins_everywhere(head.classes() - 1)) {
    return looks_rotated(head, "it is above every class score at nearly every anchor.");
  }
  if (!has_objectness) return std::nullopt;
  return looks_like_objectness(head, "nearly every anchor has a class score, background or not.");
}

// For decode_obb. Somewhere among a real head's anchors, an angle leaves [0, 1].
Objection check_angles(const HeadReader& head, Index image, const BestScores& best,
                       const Anchors& sample) {
  if (std::ranges::any_of(sample, [](const Anchor& a) { return is_outside_unit(a.last[2]); }))
    return std::nullopt;
  const Range range = head.range_of(image, head.channels() - 1);
  if (is_outside_unit(range.least) || is_outside_unit(range.most)) return std::nullopt;
  // A blank image may give any constant angle. It finds nothing under either reading.
  const bool finds_object = best.top && best.scores[*best.top] >= kConfident;
  if (most(sample, [](const Anchor& a) { return a.last[2] < kFaint; })) {
    const bool finds_nothing = !finds_object && range.most < kConfident;
    if (finds_nothing || range.most == 0) return std::nullopt;  // both readings agree
    return looks_like(head,
                      "a head of upright boxes: its last channel is no angle but a class score, "
                      "in [0, 1] and mostly near 0. Use decode_boxes.");
  }
  const bool is_like_yolov5 = head.layout() == HeadLayout::Anchors ||
                              nearly_all(sample, [](const Anchor& a) { return a.last[2] > 0.9; });
  if (!finds_object || !is_like_yolov5) return std::nullopt;
  return looks_like_objectness(head, "its last channel is no angle but a class score, in [0, 1].");
}

}  // namespace

Objection check_raw_yolo(const HeadReader& head, Index image, const BestScores& best,
                         const DecodeOptions& options) {
  if (auto objection = check_not_final(head, image, options)) return objection;
  const Anchors sample = sample_of(head, image, best);
  if (has_scores_out_of_range(head, image, best, sample)) return explain_range(head, image);
  if (std::ssize(sample) < kFewestSampled) return check_units(head, sample, options);
  if (all(sample, is_in_fractions)) {
    if (auto objection = check_fractions(head, sample)) return objection;
  }
  if (head.anchors() >= kFewestRealAnchors) {
    if (auto objection = check_boxes(head, sample)) return objection;
    if (auto objection = check_scores(head, sample)) return objection;
    if (head.has_angle()) {
      if (auto objection = check_angles(head, image, best, sample)) return objection;
    }
  }
  return check_units(head, sample, options);
}

Objection check_final_yolo(const HeadReader& head, Index image, const BestScores& best,
                           const DecodeOptions& options) {
  if (best.top && best.scores[*best.top] > 1 + kRounding) {
    return looks_like(head, "other columns than expected, or quantised ones: " +
                                head.name_of(image, *best.top) + " has the score " +
                                text_of(best.scores[*best.top], 6) + "; expected one in [0, 1].");
  }
  const double* scores = best.scores.data();
  if (head.anchors() > kMostUnsortedRows &&
      !std::is_sorted(scores, scores + head.anchors(), std::greater())) {
    return looks_like(head,
                      "the raw head of a YOLOv5 or YOLOX with one or two classes, which this "
                      "function does not decode: it has thousands of rows, in no order of score.");
  }
  const Anchors rows = sample_of(head, image, best);
  const bool are_enough = std::ssize(rows) >= kFewestRows;
  const int label = head.has_angle() ? 1 : 2;  // its place among the last three channels
  const auto lacks_label = [=](const Anchor& a) {
    return a.last[label] != std::trunc(a.last[label]);
  };
  if (are_enough && most(rows, lacks_label)) {
    return looks_like(head,
                      "a raw head, or logits: its class column holds no whole numbers. Leave out "
                      "layout=\"final\".");
  }
  if (head.has_angle()) {
    if (are_enough && holds_corners(rows)) {
      return looks_like(head,
                        "x1, y1, x2, y2, score, class and one more column. For the boxes, pass "
                        "head[..., :6] to decode_boxes.");
    }
    return check_units(head, rows, options);
  }
  const double inverted = share_of(rows, is_inverted);
  if (all(rows, is_in_fractions)) {
    if (inverted > 0.1) {
      return looks_like(head,
                        "RT-DETR's cx, cy, w, h as fractions, which this function does not "
                        "decode; expected x1, y1, x2, y2.");
    }
    const bool is_padded = scores[head.anchors() - 1] == 0;  // which RT-DETR's rows never are
    if (!are_enough && !is_padded && !options.normalized) {
      return looks_like(head,
                        "fractions: either RT-DETR's cx, cy, w, h, which this function does not "
                        "decode, or x1, y1, x2, y2. Only for the latter, pass normalized=True and "
                        "input_size.");
    }
  } else if (are_enough && inverted > 0.5) {
    return looks_like(head,
                      "rows of cx, cy, w, h, as RT-DETR and a YOLOv5 with one class give them, "
                      "which this function does not decode; expected x1, y1, x2, y2.");
  }
  return check_units(head, rows, options);
}

void check_not_transposed(const HeadReader& head, const DecodeOptions& options) {
  constexpr Index kFewChannels = 32;  // so many are never taken for anchors
  const bool has_far_more_channels = head.channels() > std::max(2 * head.anchors(), kFewChannels);
  if (head.is_final() || !has_far_more_channels || head.anchors() < HeadReader::kBoxChannels)
    return;
  const HeadReader transposed = head.as(HeadLayout::Anchors);
  if (transposed.classes() < 1) {
    head.refuse(
        " It looks like rows of boxes without enough scores, such as DETR's boxes. Only if it is a "
        "head with so few anchors, pass layout=\"channels\".");
  }
  // A layout is offered only if the values could be read in it.
  for (Index image = 0; image < head.images(); ++image) {
    const auto objection_to = [&](const HeadReader& reading) {
      const BestScores best = reading.best_scores(image, options.score_threshold);
      return reading.format().check(reading, image, best, options);
    };
    const Objection objection = objection_to(transposed);
    if (objection && (head.anchors() < kFewestRealAnchors || objection_to(head))) fail(*objection);
  }
  head.refuse(
      " It has far more channels than anchors. If it is the head of a YOLOv8 or later, pass "
      "layout= to say which it is. YOLOv5, YOLOX and RT-DETR give such shapes too, and are not "
      "decoded in any layout.");
}

}  // namespace npuops
