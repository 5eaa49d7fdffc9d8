"""Callers subclass and patch pycocotools, so its stand-ins must notice when they do."""

from collections.abc import Iterable


def overridden(instance: object, base: type, methods: Iterable[str]) -> list[str]:
    """Those of the methods that a subclass, or the instance itself, has replaced."""
    return [
        name
        for name in methods
        if getattr(getattr(instance, name), "__func__", None) is not getattr(base, name)
    ]
