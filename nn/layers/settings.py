"""The base of layers that have settings but no parameters, such as activations and losses."""

from typing import Any

from ..module import Module


class Configured(Module):
    """A module that keeps its settings as attributes, and shows them when it is printed."""

    def __init__(self, **settings: object) -> None:
        super().__init__()
        self._setting_names = tuple(settings)
        vars(self).update(settings)

    def _settings(self) -> dict[str, Any]:
        """The settings as they are now: a program may change them after construction."""
        return {name: getattr(self, name) for name in self._setting_names}

    def extra_repr(self) -> str:
        """The settings, but for `inplace=False`."""
        shown = [(k, v) for k, v in self._settings().items() if k != "inplace" or v]
        return ", ".join(f"{name}={value!r}" for name, value in shown)
