"""Compilers and inference engines, each running one function or node on given arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from timing import Call


def jax(function: Callable, *arrays: NDArray) -> Call:
    """`function` takes the array module first."""
    import jax

    jax.config.update("jax_enable_x64", any(x.dtype == np.float64 for x in arrays))
    compiled = partial(jax.jit(partial(function, jax.numpy)), *map(jax.device_put, arrays))
    return lambda: jax.block_until_ready(compiled())


def torch_compile(function: Callable, *arrays: NDArray) -> Call:
    """`function` takes the array module first."""
    import torch

    torch.compiler.reset()  # or torch stops compiling a function that has met several shapes
    compiled = torch.compile(function, fullgraph=True, dynamic=False)
    return partial(compiled, torch, *map(torch.from_numpy, arrays))


def onnxruntime(operator: str, *arrays: NDArray, **attributes: Any) -> Call:
    """For an operator that gives indices."""
    from onnx import TensorProto, helper
    from onnxruntime import InferenceSession

    feed = {f"input{k}": x for k, x in enumerate(arrays)}
    sources = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    node = helper.make_node(operator, list(feed), ["indices"], **attributes)
    result = helper.make_tensor_value_info("indices", TensorProto.INT64, None)
    graph = helper.make_graph([node], operator, sources, [result])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    session = InferenceSession(model.SerializeToString())
    return lambda: session.run(None, feed)[0]


def openvino(output_of: Callable, *arrays: NDArray) -> Call:
    """`output_of` takes the operator set first. All cores work, in full precision."""
    import openvino as ov
    from openvino import opset13

    parameters = [opset13.parameter(list(x.shape), x.dtype) for x in arrays]
    request = ov.compile_model(
        ov.Model([output_of(opset13, *parameters)], parameters),
        "CPU",
        {
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,
        },
    ).create_infer_request()
    for k, x in enumerate(arrays):
        request.set_input_tensor(k, ov.Tensor(x, shared_memory=True))

    def infer(_inputs: tuple[NDArray, ...]) -> NDArray:
        return request.infer(share_outputs=True)[0]

    return partial(infer, arrays)  # the request does not keep their memory alive
