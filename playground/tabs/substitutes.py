"""What a pasted program gets for the libraries that a browser does not have."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PYTORCH, _PLOTTING = ("torch", "torchvision"), ("matplotlib",)


class _NoPlot:
    """Takes any call and draws nothing, so that a program's plots do not stop its training."""

    def __getattr__(self, name: str) -> "_NoPlot":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **options: Any) -> "_NoPlot":
        return self

    __getitem__ = __setitem__ = __call__

    def __iter__(self) -> Iterator["_NoPlot"]:  # as in `figure, axes = plt.subplots()`
        return iter([self, self])

    def __repr__(self) -> str:
        return "<no plot>"


class _Finder:
    """An import hook. `torch.nn` is the very module `chalkgrad.nn`, and not a second copy."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name.partition(".")[0] in _PYTORCH + _PLOTTING:
            return ModuleSpec(name, self, is_package=True)  # pyright: ignore[reportArgumentType]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary empty module will do."""

    def exec_module(self, module: ModuleType) -> None:
        top, dot, rest = module.__name__.partition(".")
        if top in _PYTORCH:
            sys.modules[module.__name__] = import_module(f"chalkgrad{dot}{rest}")
            return
        vars(module)["__getattr__"] = _NoPlot().__getattr__
        if not rest:
            print("Note: this page has no matplotlib, so plots are left out.")


@contextmanager
def substitutes() -> Iterator[None]:
    """In this block `import torch` gives chalkgrad, and matplotlib does nothing."""
    finder: Any = _Finder()
    real = _unload()  # outside a browser, the libraries themselves may be loaded
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        _unload()
        sys.modules.update(real)


def _unload() -> dict[str, Any]:
    """Take the modules that have a substitute out of `sys.modules`, and return them."""
    names = [name for name in sys.modules if name.split(".")[0] in _PYTORCH + _PLOTTING]
    return {name: sys.modules.pop(name) for name in names}
