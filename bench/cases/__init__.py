"""The work on which npuops is compared with its peers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from timing import Call, Translated

Peers = dict[str, Callable[[], Call | Translated]]  # each prepares its call


@dataclass
class Case:
    ours: Call
    peers: Peers
    agree: Callable[[Any, Any], bool]  # our answer and a peer's
    bytes_read: int = 0


def with_input(makers: dict[str, Callable[..., Any]], *given: Any) -> Peers:
    return {name: partial(make, *given) for name, make in makers.items()}
