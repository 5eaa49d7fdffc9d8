"""Torch in, torch out, through the top-level functions and npuops.npu."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import npuops
from npuops import npu
from npuops._inputs.arrays import as_array
from reference import workloads
from support import optional, run_code

torch = optional("torch")

BOXES = torch.from_numpy(workloads.scene(40, 150))
ONLY_INDICES = {
    "argmax": lambda x: npuops.argmax(x),
    "label_map": lambda x: npuops.label_map(x.reshape(10, 4, 5), (7, 9)),
    "nms": lambda x: npuops.nms(x, x[:, 0], 0.3, labels=x[:, 1] > 70, score_threshold=9),
    "nms_3d": lambda x: npuops.nms_3d(x[:, [0, 1, 2, 2, 3, 3, 4]], x[:, 0], 0.3),
    "nms_groups": lambda x: npuops.nms_groups(x, x[:, 0], 0.3),
    "npu.argmin": lambda x: npu.argmin(x),
    "npu_nms_rotated": lambda x: npu.npu_nms_rotated(x, x[:, 0], 0.3),
    "arg_max": lambda x: npuops.onnx.arg_max(x),
}
WITH_VALUES = {
    "max_with_index": lambda x: npuops.max_with_index(x, 0),
    "topk": lambda x: npuops.topk(x, 2),
    "var": lambda x: npuops.var(x),
    "var_mean": lambda x: npuops.var_mean(x, 1),
    "box_iou": lambda x: npuops.box_iou(x, x),
    "box_corners": lambda x: npuops.box_corners(x),
    "box_pairs": lambda x: npuops.box_pairs(x),
    "soft_nms": lambda x: npuops.soft_nms(x, x[:, 0]),
    "merge_boxes": lambda x: npuops.merge_boxes(x, x[:, 0], 0.3),
    "decode_obb": lambda x: npuops.decode_obb(x[None, :, [0, 1, 2, 3, 0, 4]].swapaxes(1, 2) / 256)[
        0
    ],
    "npu_min": lambda x: npu.npu_min(x[0], 0),
    "reduce_var": lambda x: npu.reduce_var(x),
    "npu_rotated_iou": lambda x: npu.npu_rotated_iou(x[None], x[None], trans=True),
}
CALLS = ONLY_INDICES | WITH_VALUES


def outputs(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_tensors_give_tensors_with_the_values_of_arrays(name, dtype):
    tensor = BOXES.to(dtype).T.contiguous().T
    array = tensor.double().numpy().astype(str(dtype).removeprefix("torch."))
    for ours, theirs in zip(*(outputs(CALLS[name](x)) for x in (tensor, array)), strict=True):
        assert isinstance(ours, torch.Tensor)
        assert str(ours.dtype) == f"torch.{theirs.dtype.name}"
        assert_array_equal(ours.double().numpy(), theirs.astype(float))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_tensor_is_not_copied(dtype):
    view = BOXES.to(dtype)[3::2]
    assert as_array(view, "x").ctypes.data == view.data_ptr()


def test_a_lazily_negated_tensor_is_read_as_negated():
    x = torch.complex(BOXES, BOXES).conj().imag
    assert npuops.argmax(x) == BOXES.argmin()


@pytest.mark.parametrize("name", CALLS)
def test_a_gradient_is_never_cut_in_silence(name):
    leaf = BOXES.clone().requires_grad_()
    with torch.no_grad():
        expected = outputs(CALLS[name](leaf))
    if name in ONLY_INDICES:
        torch.testing.assert_close(outputs(CALLS[name](leaf)), expected)
    else:
        with pytest.raises(TypeError, match="requires a gradient"):
            CALLS[name](leaf)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [(BOXES.to("meta"), "on meta; expected the CPU"), (BOXES.to_sparse(), "dense")],
)
def test_other_devices_and_layouts_are_refused(tensor, message):
    with pytest.raises(TypeError, match=message):
        npuops.argmax(tensor)


def test_out_and_dtype():
    for out in (torch.empty(40, dtype=torch.int64), torch.empty(0, dtype=torch.int64)):
        assert npu.argmin(BOXES, 1, out=out) is out
        assert torch.equal(out, BOXES.argmin(1))
    out = torch.empty(5, dtype=torch.bfloat16)
    torch.testing.assert_close(npuops.var(BOXES, 0, out=out), BOXES.var(0, correction=0).bfloat16())
    for dtype in (torch.bfloat16, torch.float64):
        assert npuops.var(BOXES, dtype=dtype).dtype == dtype
    for dtype in ("bfloat16", torch.bfloat16):
        assert npuops.var(np.arange(2), dtype=dtype) == ml_dtypes.bfloat16(0.25)
    with pytest.raises(ValueError, match="broadcast view"):
        npuops.var(BOXES, 0, out=torch.empty(1).expand(5))


def test_autograd_notices_that_out_was_overwritten():
    out = torch.ones(5)
    loss = (torch.ones(5, requires_grad=True) * out).sum()
    npuops.var(BOXES, 0, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("imports", ["torch, npuops", "npuops, torch"])
def test_forked_data_loader_workers_after_both_have_used_threads(imports):
    run_code(f"""
        import sys
        sys.modules["ml_dtypes"] = None
        import {imports}
        x = torch.arange(8e6)
        assert npuops.var(x.bfloat16()).dtype == torch.bfloat16
        expected = npuops.var(x)
        assert torch.isclose(expected, x.var())

        def in_worker(batch):
            npuops.set_num_threads(2)
            return npuops.var(x)

        loader = torch.utils.data.DataLoader(
            range(4), num_workers=2, collate_fn=in_worker, multiprocessing_context="fork"
        )
        assert list(loader) == [expected] * 4 and npuops.var(x) == expected
    """)


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
@pytest.mark.parametrize("name", CALLS)
def test_a_trace_never_freezes_a_result(name):
    with pytest.raises(TypeError, match=r"being traced.*npuops\.torch"):
        torch.jit.trace(CALLS[name], BOXES)
    with pytest.raises(TypeError, match="being traced"):
        optional("torch.fx.experimental.proxy_tensor").make_fx(CALLS[name])(BOXES)
