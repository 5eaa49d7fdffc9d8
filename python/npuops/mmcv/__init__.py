"""A stand-in for mmcv's compiled operators, so that mmrotate and mmdet run from pip alone."""

from npuops._inputs.extras import require

require("torch")  # before the modules that import it, so that the error names the extra

from npuops.mmcv._install import install  # noqa: E402

__all__ = ["install"]
