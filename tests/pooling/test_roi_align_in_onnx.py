import io
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import npuops
from regions import oracle, random_rois
from support import onnxruntime_library, optional, session_for

onnx = optional("onnx")

SIZE = {"output_height": 3, "output_width": 5}


def model_of(name, dtype=np.float32, **attributes):
    helper = onnx.helper
    domain, _, kind = name.rpartition("::")
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    shapes = {"features": ["n", "c", "h", "w"], "rois": ["k", "columns"]}
    inputs = [helper.make_tensor_value_info(key, element, shape) for key, shape in shapes.items()]
    node = helper.make_node(kind, list(shapes), ["pooled"], domain=domain, **attributes)
    output = helper.make_tensor_value_info("pooled", element, None)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(domain, 1)]
    graph = helper.make_graph([node], "pooling", inputs, [output])
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def pooled_by(model, features, rois):
    return session_for(model).run(None, {"features": features, "rois": rois})[0]


@pytest.mark.parametrize(("dtype", "tolerance"), [("f2", 2e-3), ("f4", 2e-6), ("f8", 1e-12)])
@pytest.mark.parametrize(("ratio", "aligned", "clockwise"), [(2, 1, 1), (0, 1, 0), (0, 0, 1)])
def test_mmdeploys_node_equals_the_oracle(rng, dtype, tolerance, ratio, aligned, clockwise):
    features = rng.normal(size=(2, 20, 9, 14)).astype(dtype)
    rois = random_rois(rng, 15, features.shape, True, 0.3).astype(dtype)
    options = {"sampling_ratio": ratio, "aligned": aligned, "clockwise": clockwise}
    model = model_of("mmdeploy::MMCVRoIAlignRotated", dtype, spatial_scale=0.3, **SIZE, **options)
    pooled = pooled_by(model, features, rois)
    assert pooled.dtype == dtype
    assert_allclose(pooled, oracle(features, rois, (3, 5), 0.3, **options), 0, tolerance)
    [by_itself] = npuops.onnx.run_node(model.graph.node[0], [features, rois], opset=17)
    assert_array_equal(by_itself, pooled)
    assert session_for(model).get_outputs()[0].shape == ["k", "c", 3, 5]


def test_float16_results_are_rounded_as_numpy_rounds_them():
    """Each bin is halfway between two neighbouring float16 values."""
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    features = np.stack([values, np.roll(values, 1)], 1).reshape(1, -1, 1, 2)
    rois = np.float16([[0, 1, 0.5, 1, 1, 0]])
    model = model_of("npuops::RoiAlign", "f2", output_height=1, output_width=1)
    with np.errstate(invalid="ignore"):
        expected = npuops.roi_align(features, rois, 1)
    assert_array_equal(pooled_by(model, features, rois), expected)


@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("aligned", [0, 1])
def test_upright_regions_equal_onnx_runtimes_own_operator(rng, ratio, aligned):
    features = rng.normal(size=(2, 6, 9, 14)).astype(np.float32)
    rois = random_rois(rng, 30, features.shape, False, 0.25).astype(np.float32)
    mode = "half_pixel" if aligned else "output_half_pixel"
    standard = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        pool (float[n, c, h, w] x, float[k, 4] boxes, int64[k] images) => (float[k, c, 3, 5] y) {{
            y = RoiAlign<output_height = 3, output_width = 5, spatial_scale = 0.25,
                sampling_ratio = {ratio},
                coordinate_transformation_mode = "{mode}">(x, boxes, images)
        }}""")
    feeds = {"x": features, "boxes": rois[:, 1:].copy(), "images": rois[:, 0].astype(np.int64)}
    options = {"spatial_scale": "0.25", "sampling_ratio": ratio, "aligned": aligned}
    pooled = pooled_by(model_of("npuops::RoiAlign", **SIZE, **options), features, rois)
    assert_allclose(pooled, session_for(standard).run(None, feeds)[0], 0, 2e-5)


def test_bad_input():
    model = model_of("mmdeploy::MMCVRoIAlignRotated", **SIZE)
    features = np.ones((1, 2, 4, 4), np.float32)
    assert np.isnan(pooled_by(model, features, np.float32([[0, np.nan, 1, 1, 1, 0]]))).all()
    assert pooled_by(model, features, np.zeros((0, 6), np.float32)).shape == (0, 2, 3, 5)
    with pytest.raises(Exception, match=r"rois\[0\] .* image index 1"):
        pooled_by(model, features, np.ones((1, 6), np.float32))
    with pytest.raises(Exception, match=r"expected \(N, C, H, W\) and \(K, 6\)"):
        pooled_by(model, features, np.zeros((1, 5), np.float32))
    with pytest.raises(Exception, match="lacks output_height"):
        session_for(model_of("mmdeploy::MMCVRoIAlignRotated"))


def runs_both_nodes(options):
    feeds = {"features": np.ones((1, 1, 3, 3), "f4"), "rois": np.float32([[0, 1, 1, 2, 2, 0]])}
    for name in ("mmdeploy::MMCVRoIAlignRotated", "npuops::RoiAlign"):
        model = model_of(name, **SIZE).SerializeToString()
        [pooled] = optional("onnxruntime").InferenceSession(model, options).run(None, feeds)
        assert_allclose(pooled, 1, 1e-6)


def test_the_library_may_be_registered_again(tmp_path):
    options = optional("onnxruntime").SessionOptions()
    path = onnxruntime_library()
    for library in (path, path, shutil.copy(path, tmp_path)):
        options.register_custom_ops_library(library)
    runs_both_nodes(options)


def test_a_domain_may_be_left_to_another_library(tmp_path):
    def beside_another(skip):
        """The other library is a copy of ours, with only the domain mmdeploy."""
        options = optional("onnxruntime").SessionOptions()
        options.log_severity_level = 4
        for domain in ("npu", "npuops"):
            options.add_session_config_entry(f"npuops.skip_domain.{domain}", "1")
        options.register_custom_ops_library(other)
        for domain, value in {"npu": "0", "npuops": "0", "mmdeploy": skip}.items():
            options.add_session_config_entry(f"npuops.skip_domain.{domain}", value)
        options.register_custom_ops_library(onnxruntime_library())
        return options

    other = shutil.copy(onnxruntime_library(), tmp_path)
    runs_both_nodes(beside_another(skip="1"))
    with pytest.raises(Exception, match="Domain already set in registry"):  # as the manual says
        runs_both_nodes(beside_another(skip="0"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.parametrize("rotated", [True, False])
def test_a_module_exports_and_follows_new_input(rng, dynamo, rotated):
    torch = optional("torch")
    optional("onnxscript")

    class Pooler(torch.nn.Module):
        def forward(self, features, rois):
            return npuops.torch.roi_align(features, rois, (3, 5), spatial_scale=0.3, aligned=False)

    def inputs(count):
        rois = torch.from_numpy(random_rois(rng, count, (2, 4, 9, 9), rotated, 0.3))
        return torch.rand(2, 4, 9, 9), rois.float() if rotated else rois

    names = ["features", "rois"]
    if dynamo:
        model = torch.onnx.export(
            Pooler().eval(),
            inputs(4),
            input_names=names,
            dynamic_shapes=(None, {0: torch.export.Dim("regions")}),
            custom_translation_table=npuops.onnx.translations(),
            dynamo=True,
            verbose=False,
        ).model_proto
    else:
        file, axes = io.BytesIO(), {"rois": {0: "regions"}}
        torch.onnx.export(
            Pooler(), inputs(4), file, input_names=names, dynamic_axes=axes, dynamo=False
        )
        model = onnx.load_from_string(file.getvalue())
    features, rois = inputs(11)
    pooled = pooled_by(model, features.numpy(), rois.numpy())
    assert pooled.dtype == np.float32
    assert_allclose(pooled, Pooler()(features, rois), 0, 1e-6)
