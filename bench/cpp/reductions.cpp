// Bytes a second of argmax, topk and variance over float32 matrices.
#include "npuops/reductions.hpp"

#include <algorithm>
#include <random>

#include "cases.hpp"

namespace npuops::bench {
namespace {

std::vector<float> random_values(Index count) {
  std::vector<float> values(count);
  std::generate(values.begin(), values.end(),
                [random = std::minstd_rand(1)]() mutable { return static_cast<float>(random()); });
  return values;
}

void add_topk(const std::string& name, Index rows, Index columns, int axis, Index k,
              bool sorted = false) {
  add_case("topk/" + name, [=](benchmark::State& state) {
    std::vector<float> values = random_values(rows * columns);
    if (sorted) std::sort(values.begin(), values.end());
    const ArrayView x(values, {rows, columns});
    std::vector<Index> indices(x.shape[1 - axis] * k);
    std::vector<float> best(indices.size());
    while (state.KeepRunning()) {
      topk(x, k, indices, {.axis = axis}, std::as_writable_bytes(std::span(best)));
    }
    state.SetBytesProcessed(state.iterations() * x.size * size_of(x.dtype));
  });
}

void add_layout(const std::string& name, Index rows, Index columns, int axis) {
  for (const bool is_argmax : {true, false}) {
    add_case((is_argmax ? "argmax/" : "var/") + name, [=](benchmark::State& state) {
      const std::vector<float> values = random_values(rows * columns);
      const Index shape[] = {rows, columns};
      const ArrayView x(values, {rows, columns});
      std::vector<Index> indices(shape[1 - axis]);
      std::vector<float> variances(shape[1 - axis]);
      while (state.KeepRunning()) {
        if (is_argmax) {
          arg_extremum(x, indices, {.axes = npuops::axis(axis)});
        } else {
          variance(x, variances, {.axes = npuops::axis(axis)});
        }
      }
      state.SetBytesProcessed(state.iterations() * x.size * size_of(x.dtype));
    });
  }
}

}  // namespace

void add_cases() {
  add_layout("flat", 1, 1 << 26, 1);
  add_layout("rows", 4096, 4096, 1);
  add_layout("columns", 4096, 4096, 0);
  add_layout("short_rows", 2'000'000, 4, 1);
  add_layout("points", 4'000'000, 3, 0);
  add_layout("in_cache", 256, 768, 1);
  add_topk("logits", 32, 151'936, 1, 50);
  add_topk("sorted_logits", 32, 151'936, 1, 50, true);
  add_topk("queries", 1, 27'300, 1, 300);
  add_topk("classes", 200'000, 80, 1, 5);
  add_topk("columns", 4096, 4096, 0, 5);
  add_topk("flat", 1, 1 << 24, 1, 100);
  add_topk("whole_rows", 1000, 1000, 1, 1000);
}

}  // namespace npuops::bench
