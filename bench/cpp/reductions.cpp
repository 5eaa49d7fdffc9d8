// Bytes a second of argmax and variance over float32 matrices.
#include "npuops/reductions.hpp"

#include <algorithm>
#include <random>

#include "cases.hpp"

namespace npuops::bench {
namespace {

void add_layout(const std::string& name, Index rows, Index columns, int axis) {
  for (const bool is_argmax : {true, false}) {
    add_case((is_argmax ? "argmax/" : "var/") + name, [=](benchmark::State& state) {
      std::vector<float> values(rows * columns);
      std::generate(values.begin(), values.end(), [random = std::minstd_rand(1)]() mutable {
        return static_cast<float>(random());
      });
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
}

}  // namespace npuops::bench
