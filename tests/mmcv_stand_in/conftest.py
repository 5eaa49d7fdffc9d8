import importlib.util
import sys
from pathlib import Path

import pytest

from support import optional


@pytest.fixture(scope="session")
def ops():
    """`mmcv.ops` on the stand-in: the real one if it is installed, and otherwise the imitation."""
    optional("torch")
    if importlib.util.find_spec("mmcv") is None:
        sys.path.append(str(Path(__file__).with_name("imitation")))
    importlib.import_module("npuops.mmcv").install()
    return importlib.import_module("mmcv.ops")
