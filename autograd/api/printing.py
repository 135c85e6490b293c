"""How a tensor prints: as PyTorch's do."""

import numpy as np

from ..engine import Tensor
from ..support.dtypes import bool_, get_default_dtype, int64

_options = {"precision": 4, "threshold": 1000, "edgeitems": 3, "linewidth": 80}
_scientific: dict[str, bool | None] = {"wanted": None}


def set_printoptions(
    precision: int | None = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    *,
    sci_mode: bool | None = None,
) -> None:
    """Change the digits shown, the size past which a tensor is abridged, and so on."""
    given = dict(zip(_options, (precision, threshold, edgeitems, linewidth)))
    _options.update({name: value for name, value in given.items() if value is not None})
    _scientific["wanted"] = sci_mode


def describe(tensor: Tensor) -> str:
    """The values, then whatever about the tensor is not the default."""
    array = np.asarray(tensor.array)
    parts = [_values(array) if array.size else "[]"]
    if not array.size and array.ndim != 1:
        parts.append(f"size={array.shape}")
    if array.dtype != get_default_dtype() and not (array.size and array.dtype in (int64, bool_)):
        parts.append(f"dtype={array.dtype}")
    if tensor.requires_grad:
        parts.append(f"grad_fn={tensor.node!r}" if tensor.node.op else "requires_grad=True")
    if tensor.node.name is not None:
        parts.append(f"name={tensor.node.name!r}")
    return f"tensor({', '.join(parts)})"


def _values(array: np.ndarray) -> str:
    formatter = None
    if array.dtype.kind == "f":
        shown = _shown(array)
        style = _style(np.abs(shown[np.isfinite(shown) & (shown != 0)]).astype(float))
        width = max(len(format(float(x), style)) for x in shown.flat)
        formatter = {"float_kind": lambda x: format(float(x), style).rjust(width)}
    return np.array2string(
        array,
        max_line_width=_options["linewidth"],
        threshold=_options["threshold"],
        edgeitems=_options["edgeitems"],
        separator=", ",
        prefix="tensor(",
        formatter=formatter,  # pyright: ignore[reportArgumentType]
    )


def _shown(array: np.ndarray) -> np.ndarray:
    """The entries that are left once a large array is abridged."""
    if array.size <= _options["threshold"]:
        return array
    edge = _options["edgeitems"]
    places = [np.r_[:edge, n - edge : n] if n > 2 * edge else np.arange(n) for n in array.shape]
    return array[np.ix_(*places)]


def _style(sizes: np.ndarray) -> str:
    """One format for all entries, chosen from the sizes of those that are finite and not 0."""
    scientific, digits = _scientific["wanted"], _options["precision"]
    if scientific is None and sizes.size:
        scientific = sizes.max() > 1e8 or sizes.min() < 1e-4 or sizes.max() > 1e3 * sizes.min()
    if scientific:
        return f".{digits}e"
    return "#.0f" if (sizes == np.round(sizes)).all() else f".{digits}f"
