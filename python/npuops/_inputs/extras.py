"""Optional dependencies, imported on use."""

import importlib
from typing import Any


def require(module: str, extra: str | None = None) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This part of npuops needs {module}, which the extra npuops[{extra or module}] "
            f"installs ({error})."
        ) from error
