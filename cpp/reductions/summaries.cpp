// The variance of an array that comes in parts, joined by the kernel that joins its blocks.
#include <cmath>
#include <vector>

#include "reductions/flat_axes.hpp"
#include "reductions/variance.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/ieee_mode.hpp"

namespace npuops {
namespace {

// The variance is negative if the squares overflow at this scale.
Summary joined_at(double scale, std::span<const Summary> parts, const ReductionKernels& table) {
  OneLane whole;
  OneLane next;
  double count = 0;
  for (const Summary& part : parts) {
    if (part.count == 0) continue;
    *next.mean = part.mean * scale;
    *next.mean_rest = part.mean_rest * scale;
    const double root = part.deviation * scale;
    *next.squares =
        part.count * (std::isinf(part.variance) ? root * root : part.variance * scale * scale);
    table.join_moments(whole.moments(), count, next.moments(), part.count, 1);
    count += part.count;
  }
  table.finish_moments(whole.moments(), 1, count, false);
  return {count, *whole.mean / scale, *whole.mean_rest / scale, *whole.squares / scale / scale,
          std::sqrt(std::abs(*whole.squares)) / scale};
}

Summary joined(std::span<const Summary> parts, const ReductionKernels& table) {
  double not_finite = 0;
  for (const Summary& part : parts) {
    if (part.count > 0 && !std::isfinite(part.mean)) not_finite += part.mean;
  }
  const Summary whole = joined_at(1, parts, table);
  if (whole.count == 0) return {0, kNan, kNan, kNan, kNan};
  if (not_finite != 0) return {whole.count, not_finite, 0, kNan, kNan};
  return whole.variance < 0 ? joined_at(kScaleDown, parts, table) : whole;
}

}  // namespace

void summarize(const ArrayView& x, AxisSet axes, std::span<Summary> summaries) {
  const Counts counts = counts_of(x, axes);
  check_size("summaries", std::ssize(summaries), counts.outputs);
  std::vector<double> deviations(counts.outputs);
  std::vector<double> variances(counts.outputs);
  std::vector<double> means(counts.outputs);
  std::vector<double> rests(counts.outputs);
  write_variance(x, {.axes = axes}, {variances, means, rests});
  if (std::any_of(variances.begin(), variances.end(), [](double v) { return std::isinf(v); })) {
    variance(x, deviations, {.axes = axes, .root = true});
  }
  for (Index k = 0; k < counts.outputs; ++k) {
    summaries[k] = {static_cast<double>(counts.reduced), means[k], rests[k], variances[k],
                    deviations[k]};
  }
}

void join_summaries(std::span<const Summary> parts, std::span<Summary> wholes) {
  const IeeeMode mode;
  const Index each = wholes.empty() ? 0 : std::ssize(parts) / std::ssize(wholes);
  check_size("parts", std::ssize(parts), each * std::ssize(wholes));
  for (Index k = 0; k < std::ssize(wholes); ++k) {
    wholes[k] = joined(parts.subspan(k * each, each), kernels<ReductionKernels>());
  }
}

void variance(std::span<const Summary> summaries, FloatOutput variances, VarianceOptions options,
              FloatOutput means) {
  const IeeeMode mode;
  const auto write = kernels<ReductionKernels>().write_floats;
  check_is_number("correction", options.correction);
  check_size("variances", variances.size, std::ssize(summaries));
  if (means.data != nullptr) check_size("means", means.size, std::ssize(summaries));
  for (Index k = 0; k < std::ssize(summaries); ++k) {
    const Summary& whole = summaries[k];
    const double factor = whole.count / divisor_for(whole.count, options);
    const double root = std::isinf(whole.variance) ? whole.deviation : std::sqrt(whole.variance);
    const double spread = options.root ? root * std::sqrt(factor) : whole.variance * factor;
    write(&spread, 1, variances, k, 1);
    if (means.data != nullptr) write(&whole.mean, 1, means, k, 1);
  }
}

}  // namespace npuops
