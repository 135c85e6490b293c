"""What recurrent layers and their cells share: the weights, and the checks on what is passed in."""

import math
from typing import Any, ClassVar

from ...autograd import DTypeError, InputError, ShapeError, Tensor, creation, named, ops
from ..init import uniform_
from ..module import Module
from ..parameter import blank

WEIGHT_NAMES = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


class Recurrent(Module):
    """A module that carries a state from one time step to the next."""

    gates: ClassVar[int] = 1  # each weight has `hidden_size` rows for each gate
    state_names: ClassVar[tuple[str, ...]] = ("h",)
    shown_unless: ClassVar[dict[str, Any]] = {"bias": True}  # the settings in its repr

    def __init__(self, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        if input_size < 1 or hidden_size < 1:
            raise InputError(f"the sizes must be 1 or more, not {input_size} and {hidden_size}.")
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

    def reset_parameters(self) -> None:
        """Draw every weight and bias from ±1 / sqrt(hidden_size)."""
        bound = 1 / math.sqrt(self.hidden_size)
        for _, parameter in self._gather("parameter"):  # not `parameters()`: see unlisted.py
            uniform_(parameter, -bound, bound)

    def extra_repr(self) -> str:
        settings = [(name, getattr(self, name), usual) for name, usual in self.shown_unless.items()]
        unusual = [f"{name}={value}" for name, value, usual in settings if value != usual]
        return ", ".join([str(self.input_size), str(self.hidden_size), *unusual])

    def _add_weights(self, suffix: str, features: int, **placement: Any) -> None:
        rows = self.gates * self.hidden_size
        shapes = [(rows, features), (rows, self.hidden_size), (rows,), (rows,)]
        for name, shape in zip(WEIGHT_NAMES, shapes):
            wanted = self.bias or name.startswith("weight")
            weight = blank(*shape, **placement) if wanted else None
            self.register_parameter(name + suffix, weight)

    def _weights(self, suffix: str) -> list[Any]:
        return [getattr(self, name + suffix) for name in WEIGHT_NAMES]

    def _check_input(self, input: Tensor, dims: tuple[str, ...], dtype: Any) -> None:
        """`dims` names the dimensions before the features. The batch may be left out."""
        if not isinstance(input, Tensor):
            mend = "Pick out the tensor, or convert the data with tensor(...)."
            raise DTypeError(f"{self._kind} takes a tensor, not a {type(input).__name__}. {mend}")
        if input.dtype != dtype:
            if input.is_floating_point():
                mend = f"Convert it with .to({dtype})."
            else:
                mend = "Indices go through nn.Embedding first; convert numbers with .float()."
            x = named(input, "the input").name
            raise DTypeError(
                f"{self._kind} has weights of {dtype}, but {x} is {input.dtype}. {mend}"
            )
        if input.ndim - len(dims) not in (0, 1) or input.shape[-1] != self.input_size:
            if self.input_size == 1:
                mend = "One number for each step needs .unsqueeze(-1)."
            else:
                mend = "The last dimension holds the features, and input_size counts them."
            raise ShapeError(
                f"{self._kind} takes ({', '.join(dims)}, {self.input_size}), but got "
                f"{named(input, 'an input')}. {mend}"
            )

    def _first_state(self, hx: Any, shape: tuple[int, ...], dtype: Any, mend: str) -> list[Tensor]:
        """The parts of the state that the user gave, checked, or else zeros."""
        if hx is None:
            return self._labelled([creation.zeros(shape, dtype=dtype) for _ in self.state_names])
        parts = list(hx) if isinstance(hx, tuple | list) else [hx]
        if len(parts) != len(self.state_names) or not all(isinstance(p, Tensor) for p in parts):
            form = "one tensor, h" if len(self.state_names) == 1 else "a pair of tensors, (h, c)"
            raise DTypeError(f"the state of this {self._kind} is {form}. Pass that, or None.")
        for name, part in zip(self.state_names, parts):
            if part.shape != shape:
                raise ShapeError(
                    f"this {self._kind} needs a state of shape {shape}, but got "
                    f"{named(part, name)}. {mend}"
                )
            if part.dtype != dtype:
                raise DTypeError(f"the state is {part.dtype}: convert it with .to({dtype}).")
        return parts

    def _labelled(self, state: list[Tensor]) -> list[Tensor]:
        ops.recurrent.through_time.label(**dict(zip(self.state_names, state)))
        return state

    @property
    def _kind(self) -> str:
        return type(self).__name__


def checked_nonlinearity(name: str) -> str:
    """The name of a plain recurrent layer's activation."""
    if name not in ("tanh", "relu"):
        raise InputError(f"nonlinearity must be 'tanh' or 'relu', not {name!r}.")
    return name
