"""Learning over networks: agents that pass real messages, measured against the theory that predicts them."""

from importlib import import_module

TYPE_CHECKING = False  # importing typing would delay the command's guard against an early Ctrl-C

if TYPE_CHECKING:
    from typing import Any

    from adaptnet.public import *  # noqa: F403


def __getattr__(name: str) -> "Any":
    # Loaded on first use, so that `adaptnet --help` and each actor import only what they need.
    if name.startswith("__") and name != "__all__":
        raise AttributeError(name)
    public = import_module("adaptnet.public")
    if name != "__all__" and name not in public.__all__:
        raise AttributeError(f"module 'adaptnet' has no attribute {name!r}")
    return getattr(public, name)


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
