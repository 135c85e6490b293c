"""Initial values for weights. Each function fills a tensor in place, unrecorded, and returns it.

A sum of n random terms has n times their variance. So the Xavier and Kaiming schemes scale the
weights by 1 / sqrt(n), to keep signals and gradients about the same size from layer to layer.
"""

import math

import numpy as np

from ..autograd import (
    Array,
    DTypeError,
    Generator,
    InputError,
    ShapeError,
    Tensor,
    no_grad,
    rng,
    update,
    wrap,
)
from ..import_paths import stands_for_pytorch

_LINEAR = ["linear", "sigmoid", *(f"conv{t}{n}d" for t in ("", "_transpose") for n in (1, 2, 3))]
_GAINS = {**dict.fromkeys(_LINEAR, 1), "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for how much an activation shrinks its input."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise InputError(f"no gain for {nonlinearity!r}. Choose from {[*_GAINS, 'leaky_relu']}.")
    return _GAINS[nonlinearity]


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Set every entry to `val`."""
    with no_grad():
        return tensor.fill_(val)


def zeros_(tensor: Tensor) -> Tensor:
    """Set every entry to 0."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Set every entry to 1."""
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    """Make a matrix the identity."""
    if tensor.ndim != 2:
        raise ShapeError(f"eye_ fills a matrix, not a tensor of shape {tensor.shape}.")
    return _fill(tensor, np.eye(tensor.shape[0], tensor.shape[1]))


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draws from [a, b)."""
    if a > b:
        raise InputError(f"uniform_ draws from [a, b), so a={a} cannot be above b={b}.")
    return _fill(tensor, rng.uniform(tensor.shape, _float(tensor), generator) * float(b - a) + a)


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Draws from a normal distribution."""
    if std < 0:
        raise InputError(f"a standard deviation cannot be negative, and std is {std}.")
    return _fill(tensor, rng.normal(tensor.shape, _float(tensor), generator) * float(std) + mean)


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normal draws that lie within [a, b]."""
    from statistics import NormalDist

    normal = NormalDist(mean, std)
    levels = rng.source(generator).uniform(normal.cdf(a), normal.cdf(b), tensor.shape)
    levels = np.clip(levels, 1e-300, 1 - 1e-16)  # the inverse is infinite at 0 and 1
    return _fill(tensor, np.clip(np.vectorize(normal.inv_cdf, otypes=[float])(levels), a, b))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Glorot's scheme, for tanh: uniform draws of variance 2 / (fan_in + fan_out)."""
    bound = math.sqrt(3) * _xavier_std(tensor, gain)
    return uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Glorot's scheme, with normal draws."""
    return normal_(tensor, 0, _xavier_std(tensor, gain), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """He's scheme, for ReLU: uniform draws of variance 2 / fan_in. `a` is a leaky ReLU's slope."""
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """He's scheme, with normal draws."""
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """A random matrix whose rows, or columns if those are fewer, are orthonormal."""
    rows, columns = tensor.shape[0], _calculate_fan_in_and_fan_out(tensor)[0]
    q, r = np.linalg.qr(rng.normal((max(rows, columns), min(rows, columns)), float, generator))
    q = q * np.sign(np.diag(r))  # QR's own choice of signs is not uniformly random
    return _fill(tensor, gain * (q if rows >= columns else q.T).reshape(tensor.shape))


def default_(weight: Tensor, bias: Tensor | None = None) -> None:
    """What linear and convolution layers start with: uniform draws within 1 / sqrt(fan_in)."""
    fan_in, _ = _calculate_fan_in_and_fan_out(weight)
    bound = 1 / math.sqrt(fan_in) if fan_in else 0
    uniform_(weight, -bound, bound)
    if bias is not None:
        uniform_(bias, -bound, bound)


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """How many inputs each output reads, and how many outputs each input feeds."""
    if tensor.ndim < 2:
        raise ShapeError(
            f"this scheme is for weights of 2 or more dimensions, not of shape {tensor.shape}. "
            "For a bias, use zeros_ or uniform_."
        )
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_calculate_fan_in_and_fan_out(tensor)), 1))


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    fans = dict(zip(["fan_in", "fan_out"], _calculate_fan_in_and_fan_out(tensor)))
    if mode.lower() not in fans:
        raise InputError(f"mode is 'fan_in' or 'fan_out', not {mode!r}.")
    return calculate_gain(nonlinearity, slope) / math.sqrt(max(fans[mode.lower()], 1))


def _float(tensor: Tensor) -> np.dtype:
    """The dtype to draw in."""
    if tensor.dtype.kind != "f":
        raise DTypeError(f"random weights are floats, but this tensor holds {tensor.dtype}.")
    return np.promote_types(tensor.dtype, np.float32)


def _fill(tensor: Tensor, values: Array) -> Tensor:
    with no_grad():
        return update(tensor, wrap(np.asarray(values, tensor.dtype)))


stands_for_pytorch(__name__)
