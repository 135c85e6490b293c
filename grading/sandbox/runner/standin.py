"""What `import torch` gives where PyTorch is not allowed: something to name, but not to use."""

from collections.abc import Callable
from typing import Any, NoReturn


def stand_in(name: str, refuse: Callable[[], NoReturn]) -> Any:
    """A class whose every attribute is another like it. Calling any of them calls `refuse`.

    So `isinstance(x, torch.Tensor)` is false, and `class Net(torch.nn.Module)` can be defined.
    """

    class StandIn(type):
        def __getattr__(cls, attribute: str) -> Any:
            if attribute.startswith("__"):
                raise AttributeError(attribute)
            return StandIn(attribute, (), {})

        def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
            refuse()

    return StandIn(name, (), {})
