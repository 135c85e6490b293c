"""What crosses between parent and child: JSON, with arrays of plain numbers. Never a pickle."""

import base64
import json
from typing import Any

import numpy as np

NUMBER_KINDS = "biuf"  # NumPy's letters for bool, signed, unsigned and floating point


def encode(value: Any) -> bytes:
    """Spell `value` as one line."""
    return json.dumps(_tagged(value)).encode() + b"\n"


def decode(line: bytes) -> Any:
    """Read one line back. Whatever is not a well-formed message raises ValueError."""
    try:
        return json.loads(line, object_hook=_untagged)
    except (TypeError, KeyError, RecursionError, OverflowError) as error:
        raise ValueError("malformed message") from error


def _tagged(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in NUMBER_KINDS:
        data = base64.b64encode(value.tobytes()).decode()
        return {"array": [value.dtype.str, value.shape, data]}
    if isinstance(value, np.generic) and value.dtype.kind in NUMBER_KINDS + "U":
        return value.item()
    if isinstance(value, dict):
        return {"dict": [[_tagged(key), _tagged(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [_tagged(item) for item in value]}
    if isinstance(value, list):
        return [item if type(item) is str else _tagged(item) for item in value]  # many are paths
    raise TypeError(f"a {type(value).__name__} is not an array of numbers, a number or text")


_NUMBER_TYPES = {
    dtype.str: dtype
    for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]
    for dtype in (np.dtype(code), np.dtype(code).newbyteorder())
}


def _untagged(tagged: dict[str, Any]) -> Any:
    if "dict" in tagged:
        return dict(tagged["dict"])
    if "tuple" in tagged:
        return tuple(tagged["tuple"])
    dtype, shape, data = tagged["array"]
    return np.frombuffer(base64.b64decode(data), _NUMBER_TYPES[dtype]).reshape(shape).copy()
