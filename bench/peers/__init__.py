"""The same work in other libraries. Each function prepares its input, then returns the timed call.

A peer that is not installed raises ImportError, and is left out.
"""

import os
import sys

os.environ.update(ORT_DISABLE_TELEMETRY="1", JAX_PLATFORMS="cpu")
sys.modules["openvino_telemetry"] = None  # OpenVINO's import of it fails, so it reports nothing
