#include "bindings/python/module.hpp"
#include "npuops/roi_align.hpp"

namespace npuops::python {
namespace {

// `record` is a RoiOptions.
Rois rois_of(const Array& rows, py::handle record, bool lenient) {
  return {.rows = floats_in(rows.array),
          .rotated = rows->shape(1) == 6,
          .angles = angles_of(record),
          .lenient = lenient};
}

RoiAlignOptions roi_options_of(py::handle record) {
  return {.output_height = field<Index, "output_height">(record),
          .output_width = field<Index, "output_width">(record),
          .spatial_scale = field<double, "spatial_scale">(record),
          .sampling_ratio = field<Index, "sampling_ratio">(record),
          .aligned = field<bool, "aligned">(record)};
}

// The array's axes are in the order of its memory.
FeatureShape feature_shape_of(const Array& maps, bool channels_last) {
  if (channels_last) return {maps->shape(0), maps->shape(3), maps->shape(1), maps->shape(2), true};
  return {maps->shape(0), maps->shape(1), maps->shape(2), maps->shape(3)};
}

void check_roi_options(Index output_height, Index output_width, double spatial_scale,
                       Index sampling_ratio) {
  check_options(RoiAlignOptions{output_height, output_width, spatial_scale, sampling_ratio});
}

void pool_regions(const Array& features, bool channels_last, const Array& rows, py::handle record,
                  bool lenient, const Array& out) {
  const FeatureShape shape = feature_shape_of(features, channels_last);
  const Rois rois = rois_of(rows, record, lenient);
  const RoiAlignOptions options = roi_options_of(record);
  without_gil([&, from = floats_in(features.array), to = floats_out(out.array)] {
    roi_align(from, shape, rois, options, to);
  });
}

void add_gradient(const Array& gradient, bool channels_last, const Array& rows, py::handle record,
                  const Array& weights) {
  const FeatureShape shape = feature_shape_of(gradient, channels_last);
  const Rois rois = rois_of(rows, record, true);
  const RoiAlignOptions options = roi_options_of(record);
  without_gil([&, from = floats_in(weights.array), to = floats_out(gradient.array)] {
    add_roi_align_gradient(from, shape, rois, options, to);
  });
}

}  // namespace

void bind_pooling(py::module_& module) {
  module.def("check_roi_options", check_roi_options);
  module.def("roi_align", pool_regions);
  module.def("add_roi_align_gradient", add_gradient);
}

}  // namespace npuops::python
