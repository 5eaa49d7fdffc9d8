"""NumPy-style docstrings whose shared parameters and errors are written once."""

import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_TAKES_KEYWORDS = 8  # inspect.CO_VARKEYWORDS
_ORDER = ("Parameters", "Returns", "Raises", "Notes", "Examples")

ERRORS = """
Raises
------
TypeError
    If an argument is of the wrong type, or an array of an unusable dtype or on another device.
ValueError
    If a shape or an option is not as described. The message names the argument.
"""


def _sections(text: str) -> dict[str, str]:
    summary, *parts = re.split(r"^(\w+)\n-{4,}\n", text, flags=re.MULTILINE)
    return {"": summary} | dict(zip(parts[::2], parts[1::2], strict=True))


def _entries(section: str) -> dict[str, str]:
    found = re.finditer(r"^\**(\w+).*(?:\n    .*)+", section, re.MULTILINE)
    return {entry[1]: entry[0] for entry in found}


def documented(*shared: str) -> Callable[[Function], Function]:
    """Fills in Parameters and Raises from these texts. Of entries with one name, the last wins."""

    def complete(function: Function) -> Function:
        first, _, rest = (function.__doc__ or "").partition("\n")
        own = _sections(f"{first}\n{textwrap.dedent(rest)}")
        sources = [*map(_sections, (ERRORS, *shared)), own]
        parameters, errors = (
            {key: text for one in sources for key, text in _entries(one.get(title, "")).items()}
            for title in ("Parameters", "Raises")
        )
        code = function.__code__
        count = code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & _TAKES_KEYWORDS)
        names = code.co_varnames[:count]
        own["Parameters"] = "\n".join(parameters[name] for name in names if name in parameters)
        own["Raises"] = "\n".join(errors.values())
        parts = [f"{title}\n{'-' * len(title)}\n{own[title]}" for title in _ORDER if own.get(title)]
        function.__doc__ = "\n\n".join(part.strip() for part in (own[""], *parts)) + "\n"
        return function

    return complete
