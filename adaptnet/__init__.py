"""Learning over networks: agents that pass real messages, measured against the theory that predicts them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adaptnet.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `adaptnet --help` and each actor import only what they need.
    if name.startswith("__") and name != "__all__":
        raise AttributeError(name)
    public = import_module("adaptnet.public")
    if name != "__all__" and name not in public.__all__:
        raise AttributeError(f"module 'adaptnet' has no attribute {name!r}")
    return getattr(public, name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
