"""Exports that are imported on first use, so that `import chalkgrad` stays quick."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from .import_paths import look_up


def lazy_exports(
    package: str, packages: list[str], names: dict[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`, given its subpackages and each module's names."""
    homes = {name: module for module, listed in names.items() for name in listed.split()}
    exports = vars(sys.modules[package])

    def find(name: str) -> Any:
        if name in packages:
            return import_module(f".{name}", package)
        if name not in homes:
            return look_up(package, name)
        exports[name] = getattr(import_module(homes[name], package), name)
        return exports[name]

    return find, lambda: sorted({*exports, *packages, *homes})
