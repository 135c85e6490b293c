"""How large an array is, how many digits it has, and how much a forward pass rounds.

Its dtype does not tell: a float64 result may have been float32 along the way. So we take a walk of
short steps, over which any smooth function is a cubic, and see how far the outputs stray from one.
"""

from typing import NamedTuple

import numpy as np

from ..subject import Array, Subject

EPS64, EPS32 = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)

STRIDE = 1.7e-5  # relative: long enough to move a float32 by many of its last digits
# Even steps could round the same way each time. Not starting at 0 leaves behind a kink there.
STOPS = np.arange(1, 14) + 0.25 * np.sin(np.arange(13) ** 2)


class Rounding(NamedTuple):
    """The rounding of a forward pass near one point."""

    noise: Array  # the error of each output; infinite if nothing can be measured
    eps: float  # the precision of its coarsest arithmetic
    size: float  # of the outputs; 1 if they cancel to zero


def measure_rounding(subject: Subject, values: list[Array], output: Array) -> Rounding:
    """Measure the rounding near `values`, where the forward pass gives `output`."""
    size = rms(output) or 1.0
    magnitude = np.nan_to_num(np.abs(output), posinf=0.0) + size
    reaches = [np.nan_to_num(np.abs(x), posinf=0.0) + 0.1 * (x == 0) for x in values]
    samples = _walk(subject, values, reaches, STRIDE)
    noise = _roughness(samples)
    too_few_digits = Rounding(np.full_like(noise, np.inf), EPS32, size)
    largest = np.abs(np.nan_to_num(samples)).max(initial=0)
    if largest < 1e-4 and (rms(noise) > 0.01 * rms(samples) or _is_staircase(samples)):
        # Nothing but rounding is left of terms that cancel, as in the sum of a batch norm.
        eps = EPS64 if 0 < largest < 1e-11 else EPS32
        return Rounding(2 * eps + 2 * np.nan_to_num(np.ptp(samples, axis=0)), eps, 1.0)
    if fits_in(samples, np.float16) and not fits_in(samples * 64, np.int32):  # and not just round
        return too_few_digits
    if rms(noise) > 1e-4 * size:
        # The function turns within a stride, as sin does at 1e6, or has hardly a digit left.
        samples = _walk(subject, values, reaches, 1e-5 * STRIDE)
        noise = _roughness(samples)
        if _is_staircase(samples) or fits_in(samples, np.float32):
            return too_few_digits
        return Rounding(np.maximum(EPS64 * magnitude, 3 * noise), EPS64, size)

    if any(0 < rms(values[i]) < 0.03 for i in subject.checked):  # too tiny to stir a float32 sum
        wider = _roughness(_walk(subject, values, [np.ones_like(x) for x in values], STRIDE))
        noise = np.maximum(noise, np.where(wider < 1e-6 * magnitude, wider, 0.0))
    eps = EPS64
    if rms(noise) > 1e-11 * size or fits_in(samples, np.float32) or _is_staircase(samples):
        eps = EPS32
    return Rounding(np.maximum(eps * magnitude, 3 * noise), eps, size)


def _walk(subject: Subject, values: list[Array], reaches: list[Array], stride: float) -> Array:
    """The outputs at each stop along one random direction."""
    rng = np.random.default_rng(0)
    steps = {i: stride * reaches[i] * rng.uniform(-1, 1, values[i].shape) for i in subject.checked}
    points = (
        [np.asarray(x + stop * steps[i]) if i in steps else x for i, x in enumerate(values)]
        for stop in STOPS
    )
    return np.array([subject.forward(point) for point in points])


def _roughness(samples: Array) -> Array:
    """Fourth differences wipe out a cubic, and leave the rounding about 6 times over."""
    for order in range(1, 5):
        samples = np.diff(samples, axis=0) * (order / (STOPS[order:] - STOPS[:-order]))[:, None]
    median = np.sort(np.abs(samples), axis=0)[len(samples) // 2]  # a kink spoils fewer than half
    return np.nan_to_num(median, posinf=0.0) / 6


def _is_staircase(samples: Array) -> bool:
    """Whether the outputs often stand still, as they do when a step is lost in the rounding."""
    still = np.diff(samples, axis=0) == 0
    moving = ~still.all(axis=0)
    return not moving.any() or bool(still[:, moving].mean() > 0.1)


def norm(array: Array) -> float:
    """The Euclidean length of all the entries."""
    return float(np.sqrt(np.vdot(array, array)))


def rms(array: Array) -> float:
    """The typical size of the finite entries."""
    length = norm(array)
    if not np.isfinite(length):
        array = array[np.isfinite(array)]
        length = float(np.hypot.reduce(array, initial=0.0))
    return length / max(array.size, 1) ** 0.5


def fits_in(array: Array, dtype: type) -> bool:
    """Whether no digit would be lost in `dtype`: the mark of having been computed in it."""
    return np.array_equal(array, array.astype(dtype), equal_nan=True)
