"""HTML in which all text is escaped, unless it is itself an element."""

import html
from typing import Any

from npuops._table.names import printable


class Html(str):
    """Text that is markup already."""


def _as_html(content: Any) -> str:
    return content if isinstance(content, Html) else html.escape(printable(content))


def element(tag: str, *contents: Any, **attributes: Any) -> Html:
    """An attribute's `_` stands for `-`, and `kind` for `class`."""
    names = ("class" if name == "kind" else name.replace("_", "-") for name in attributes)
    pairs = "".join(
        f' {name}="{_as_html(value)}"'
        for name, value in zip(names, attributes.values(), strict=True)
    )
    return Html(f"<{tag}{pairs}>{''.join(map(_as_html, contents))}</{tag}>")
