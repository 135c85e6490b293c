"""The fully connected layer."""

import math

from ...autograd import DTypeError, Named, ShapeError, Tensor, named, ops


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, on the last dimension of `input`."""
    if not isinstance(input, Tensor):
        raise DTypeError(
            f"a linear layer takes a tensor, not a {type(input).__name__}. "
            + ("Unpack it first." if isinstance(input, tuple) else "Wrap the data in tensor(...).")
        )
    shape = weight.array.shape
    if input.array.shape[-1:] != shape[-1:]:
        raise ShapeError(_misfit(named(input, "x"), shape[-1]))
    if len(shape) == 2 and (bias is None or bias.array.shape == shape[:1]):
        return ops.linear.linear.apply((input, weight, bias), {})
    product = input @ weight.t()
    return product if bias is None else product + bias


def _misfit(x: Named, features: int) -> str:
    name, shape = x
    flat = math.prod(shape[1:])
    if len(shape) > 2 and flat == features:
        mend = f"Flatten each sample first: {name}.flatten(1), or nn.Flatten() before this layer."
    elif len(shape) > 3:
        mend = f"Flatten each sample first, with {name}.flatten(1), and set in_features={flat}."
    elif features == 1:
        mend = f"Give each sample a row of its own: {name}.unsqueeze(-1)."
    elif math.prod(shape) == features:
        mend = f"If this is one sample, flatten it: {name}.flatten()."
    elif len(shape) == 2 and shape[0] == features:
        mend = f"Each sample is a row. Did you mean {name}.T, or in_features={shape[-1]}?"
    else:
        mend = f"Build the layer with in_features={math.prod(shape[-1:])}, or reshape the input."
    return f"this linear layer takes rows of {features} features, but got {x}.\n{mend}"
