"""Packs a block for an actor, together with the user's own code in it: the actor may not have those files."""

import site
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from ray import cloudpickle

from adaptnet.agents.block import Block


def serialised(block: Block, *more: object) -> bytes:
    modules = users_modules(
        [program.recursion.strategy for program in block.programs] + block.cost.users_objects
    )
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps((block, *more)))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def users_modules(objects: Sequence[object]) -> list[ModuleType]:
    """The modules that are not installed, in the folders that these objects' classes come from."""
    installed = [
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        *sys.modules["adaptnet"].__path__,
    ]

    def own_file(module: ModuleType | None) -> Path | None:
        path = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        is_own = path and path.endswith(".py") and not path.startswith(tuple(f"{one}/" for one in installed))
        return Path(path) if path and is_own else None

    homes = [getattr(one, "__module__", type(one).__module__) for one in objects]
    folders = {path.parent for name in homes if (path := own_file(sys.modules.get(name)))}
    if "__main__" in homes:  # a notebook has no file
        folders.add(Path.cwd())
    if not folders:
        return []
    return [
        module
        for name, module in list(sys.modules.items())
        if (path := own_file(module))
        and folders & set(path.parents)
        and name == module.__name__ != "__main__"
    ]
