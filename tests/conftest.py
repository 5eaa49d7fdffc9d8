import os
import sys

import numpy as np
import pytest

import npuops
from npuops import _core
from reference import workloads
from support import unavailable

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(params=npuops.info()["targets"])
def simd_target(request):
    if request.param not in npuops.info()["supported"]:
        pytest.skip(f"this CPU lacks {request.param}")
    before = npuops.info()["simd"]
    _core.use_target(request.param)
    yield request.param
    _core.use_target(before)


@pytest.fixture(autouse=True)
def _restore_threads():
    before = npuops.get_num_threads()
    yield
    npuops.set_num_threads(before)


@pytest.fixture(autouse=True)
def _restore_subnormals():
    """What torch 2.4 compiles turns them off, and NumPy's answers then change."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def dota():
    if not workloads.DOTA.is_dir():
        unavailable(f"no real detections in {workloads.DOTA}")
    return workloads.DOTA


@pytest.fixture(scope="session")
def coco():
    if not (folder := workloads.DATA / "coco").is_dir():
        unavailable(f"no COCO example in {folder}")
    return folder


@pytest.fixture(scope="session")
def exports():
    if not (folder := workloads.DATA / "exports").is_dir():
        unavailable(f"no outputs of real models in {folder}")
    return folder


def pytest_terminal_summary(terminalreporter):
    info = npuops.info()
    missed = [target for target in info["targets"] if target not in info["supported"]]
    terminalreporter.write_line(
        f"SIMD targets run: {', '.join(info['supported'])}; "
        f"built, but not run on this CPU: {', '.join(missed) or 'none'}"
    )
