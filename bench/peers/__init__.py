"""The same work in other libraries. Each function prepares its input, then returns the timed call.

A peer that is not installed raises ImportError, and is left out.
"""

import os
import sys

os.environ.update(ORT_DISABLE_TELEMETRY="1", JAX_PLATFORMS="cpu")
os.environ.update(EDGEFIRST_DISABLE_GL="1", EDGEFIRST_TENSOR_FORCE_MEM="1", RUST_LOG="error")
sys.modules["openvino_telemetry"] = None  # OpenVINO's import of it fails, so it reports nothing
