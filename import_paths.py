"""The paths from which programs import PyTorch's and torchvision's names.

PyTorch has a file for nearly every class, and programs name those files, as in
`from torch.utils.data.sampler import RandomSampler`. Here each such path is a second name for the
module that holds the class. A path that chalkgrad lacks gets an error that says so.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .autograd import missing

_LAYERS = "activation batchnorm container conv dropout linear loss module normalization pooling rnn"
_DISTRIBUTIONS = (
    "bernoulli binomial categorical distribution independent kl multinomial normal poisson uniform"
)
_SECOND_NAMES = {
    "autograd.api.sampling": ["random"],
    "autograd": ["autograd.variable", "autograd.function"],
    "datasets.transforms": ["transforms", "transforms.transforms"],
    "distributions": [f"distributions.{name}" for name in _DISTRIBUTIONS.split()],
    "nn": ["nn.modules", *(f"nn.modules.{name}" for name in _LAYERS.split())],
    "nn.models": ["models"],
    "optim": [f"optim.{name}" for name in ("adadelta", "adagrad", "adamw", "rmsprop")],
    "utils.data": ["utils.data.dataloader", "utils.data.dataset", "utils.data.sampler"],
}
HOMES = {
    f"chalkgrad.{path}": f"chalkgrad.{home}"
    for home, paths in _SECOND_NAMES.items()
    for path in paths
}


def look_up(module: str, name: str) -> Any:
    """A module's last resort for a name: one of the paths above, or else an error."""
    if f"{module}.{name}" in HOMES:
        return import_module(f"{module}.{name}")
    raise missing.no_attribute(module, name, sys.modules[module], f"module {module!r}")


def stands_for_pytorch(module: str) -> None:
    """Have a module answer for the names of PyTorch's that it does not define."""
    vars(sys.modules[module])["__getattr__"] = lambda name: look_up(module, name)


class Finder:
    """Python asks this for a module only after it has found no file of that name."""

    def find_spec(self, path: str, *_: Any) -> ModuleSpec | None:
        """How to make the module, if it is one of the second names."""
        if path in HOMES:
            return ModuleSpec(path, self, is_package=True)  # pyright: ignore[reportArgumentType]
        package, _dot, name = path.rpartition(".")
        is_ours = path.startswith("chalkgrad.")
        if is_ours and (message := missing.complaint(HOMES.get(package, package), name)):
            # With the module's name in it, `from ... import` would put its own words instead.
            raise ModuleNotFoundError(message)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary empty module will do."""

    def exec_module(self, module: ModuleType) -> None:
        """Have the module pass every question on to its home."""
        home = import_module(HOMES[module.__name__])

        def find(name: str) -> Any:
            path = f"{module.__name__}.{name}"
            return import_module(path) if path in HOMES else getattr(home, name)

        public = [name for name in dir(home) if not name.startswith("_")]
        vars(module).update(__getattr__=find, __all__=getattr(home, "__all__", public))


sys.meta_path.append(Finder())  # pyright: ignore[reportArgumentType]
