"""The checker, imported without the engine. Its adapters know the shapes of students' code.

The child cannot read chalkgrad's files once it is confined, so this is imported before that.
"""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .standin import stand_in

PACKAGE = "_engineless"
FOLDER = Path(__file__).resolve().parents[3]


def _refuse() -> NoReturn:
    raise RuntimeError("the engine is not there while students' code runs")


def _in_place_of_the_engine(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return type(name, (ValueError,), {}) if name.endswith("Error") else stand_in(name, _refuse)


def load_bridge() -> None:
    """Import PyTorch, and the two parts of the bridge that need no engine."""
    if f"{PACKAGE}.bridge" not in sys.modules:
        bridge = sys.modules[f"{PACKAGE}.bridge"] = ModuleType(f"{PACKAGE}.bridge")
        bridge.__path__ = [str(FOLDER / "bridge")]
        vars(bridge).update(vars(load("bridge.tensors")) | vars(bridge))
        load("bridge.checking")


def load(module: str) -> Any:
    """Import a module of chalkgrad's, such as "checker.names"."""
    if PACKAGE not in sys.modules:
        package = sys.modules[PACKAGE] = ModuleType(PACKAGE)
        package.__path__ = [str(FOLDER)]
        engine = sys.modules[f"{PACKAGE}.autograd"] = ModuleType(f"{PACKAGE}.autograd")
        engine.__getattr__ = _in_place_of_the_engine
    return importlib.import_module(f"{PACKAGE}.{module}")
