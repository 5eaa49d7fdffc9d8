"""pycocotools' `COCO`, `COCOeval` and `mask`, on npuops' readers and evaluation."""

import importlib.machinery
import sys
from types import ModuleType
from typing import Any

from npuops.coco import mask
from npuops.coco._dataset import COCO
from npuops.coco._evaluation import COCOeval
from npuops.coco._params import Params

__all__ = ["COCO", "COCOeval", "Params", "install", "mask"]


def _module(name: str, **members: Any) -> ModuleType:
    module = ModuleType(name, __doc__)
    module.__spec__ = importlib.machinery.ModuleSpec(name, None)
    vars(module).update(members)
    return module


def install() -> None:
    """Makes `import pycocotools` give this module's classes and functions, in this process.

    Call it before anything imports pycocotools. It does not matter whether that is installed.

    Raises
    ------
    RuntimeError
        If the real pycocotools has been imported, since its users would go on with it.

    Examples
    --------
    >>> import subprocess, sys
    >>> script = "import npuops.coco; npuops.coco.install(); from pycocotools.coco import COCO"
    >>> subprocess.run([sys.executable, "-c", script]).returncode
    0
    """
    if sys.modules.get("pycocotools.mask") is mask:
        return
    if sys.modules.get("pycocotools") is not None:
        raise RuntimeError("pycocotools has been imported; call npuops.coco.install() before that.")
    parts = {
        "coco": _module("pycocotools.coco", COCO=COCO, maskUtils=mask),
        "cocoeval": _module(
            "pycocotools.cocoeval", COCOeval=COCOeval, Params=Params, maskUtils=mask
        ),
        "mask": mask,
    }
    sys.modules["pycocotools"] = _module("pycocotools", __path__=[], **parts)
    sys.modules.update({f"pycocotools.{name}": module for name, module in parts.items()})
