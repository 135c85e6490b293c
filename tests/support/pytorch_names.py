"""The public names of PyTorch's namespaces. Run this file to write the engine's list again.

That needs torchvision too. The tests hold only PyTorch's part of the list.
"""

import importlib
import inspect
import json
import pkgutil
from pathlib import Path

TORCH = [
    "",
    ".autograd",
    ".backends",
    ".cuda",
    ".distributions",
    ".func",
    ".linalg",
    ".nn",
    ".nn.functional",
    ".nn.init",
    ".nn.utils",
    ".optim",
    ".optim.lr_scheduler",
    ".utils",
    ".utils.data",
]
VISION = {"datasets": "datasets", "datasets.transforms": "transforms", "nn.models": "models"}


def public_names(path):
    """What a module defines, and its submodules, but not what it imports from other libraries."""
    module = importlib.import_module(path)
    names = {found.name for found in pkgutil.iter_modules(getattr(module, "__path__", []))}
    for name, value in vars(module).items():
        home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        if (home or "torch").startswith("torch") and name != "torch":
            names.add(name)
    return {name for name in names if not name.startswith("_")}


def torch_names(torch):
    names = {f"chalkgrad{path}": public_names(f"torch{path}") for path in TORCH}
    return names | {"Tensor": {name for name in dir(torch.Tensor) if not name.startswith("_")}}


if __name__ == "__main__":
    from chalkgrad.autograd import missing

    names = torch_names(importlib.import_module("torch"))
    names |= {f"chalkgrad.{ours}": public_names(f"torchvision.{x}") for ours, x in VISION.items()}
    listed = {namespace: " ".join(sorted(found)) for namespace, found in names.items()}
    Path(missing.__file__).with_name("pytorch_names.json").write_text(
        json.dumps(listed, indent=1) + "\n"
    )
