"""The checker, imported without the engine. Its adapters know the shapes of students' code.

The child cannot read chalkgrad's files once it is confined, so all this is imported before that.
"""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .standin import stand_in

PACKAGE, WITH_ENGINE = "_engineless", "_with_engine"
FOLDER = Path(__file__).resolve().parents[3]


def load(module: str, package: str = PACKAGE) -> Any:
    """Import a module of chalkgrad's, such as "checker.names"."""
    if package not in sys.modules:
        _add_module(package).__path__ = [str(FOLDER)]
        if package == PACKAGE:
            _add_module(f"{PACKAGE}.autograd").__getattr__ = _in_place_of_the_engine
    return importlib.import_module(f"{package}.{module}")


def preload(extras: str) -> None:
    """Import what only some jobs need: "torch", and "engine" once the score has been decided."""
    if "engine" in extras:
        load("checker", WITH_ENGINE)
        importlib.import_module("numpy.ma")  # np.unique imports it on its first call
    for package in (PACKAGE, WITH_ENGINE):
        if "torch" in extras and package in sys.modules and f"{package}.bridge" not in sys.modules:
            bridge = _add_module(f"{package}.bridge")  # the checker needs only two of its parts
            bridge.__path__ = [str(FOLDER / "bridge")]
            vars(bridge).update(vars(load("bridge.tensors", package)) | vars(bridge))
            load("bridge.checking", package)


def _add_module(name: str) -> ModuleType:
    return sys.modules.setdefault(name, ModuleType(name))


def _in_place_of_the_engine(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return type(name, (ValueError,), {}) if name.endswith("Error") else stand_in(name, _refuse)


def _refuse() -> NoReturn:
    raise RuntimeError("the engine is not there while students' code is marked")
