"""`save` and `load`: weights and checkpoints as safetensors files, which hold no code.

safetensors stores named arrays and a little text. So a nested checkpoint is taken apart: each
tensor is named by its path ("model.0.weight"), and the rest goes into the text as JSON.
docs/checkpoints.md describes the format.
"""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy

from .autograd import DTypeError, InputError, Tensor, as_dtype, check_device, wrap
from .files import write_atomically

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

VERSION = 1
DEEPEST = 100  # levels of nesting

_DTYPES = {
    **{"F64": "<f8", "F32": "<f4", "F16": "<f2", "BOOL": "?"},
    **{"I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1", "U8": "u1"},
}


def save(obj: Any, f: File) -> None:
    """Write a state dict, a tensor, or dicts and lists of tensors, numbers and text.

    `f` is a path, which is replaced in one step, or a binary file that is open for writing.

    >>> import io
    >>> file = io.BytesIO()
    >>> cg.save({"epoch": 3, "w": cg.ones(2)}, file)
    >>> cg.load(io.BytesIO(file.getvalue()))
    {'epoch': 3, 'w': tensor([1., 1.])}
    """
    if not (isinstance(f, str | os.PathLike) or hasattr(f, "write")):
        raise TypeError("save takes what to save first and the path second: save(state, path).")
    arrays: dict[str, np.ndarray] = {}
    structure = json.dumps(_take_apart(obj, (), arrays), separators=(",", ":"))
    metadata = {"format": "pt", "chalkgrad.version": str(VERSION), "chalkgrad.structure": structure}
    try:
        content = safetensors.numpy.save(arrays, metadata)
    except safetensors.SafetensorError as error:
        raise InputError(f"cannot save this ({error}). Store long lists as tensors.") from None
    if isinstance(f, str | os.PathLike):
        write_atomically(f, content)
    else:
        f.write(content)


def load(f: File, map_location: Any = None, *, weights_only: bool | None = None) -> Any:
    """Read what `save` wrote, or any safetensors file as a dict of tensors.

    No file can run code, so `weights_only` changes nothing. `map_location` may only be the CPU.
    """
    if not callable(map_location):  # a function is an older way to ask for the CPU
        check_device(map_location)
    is_path = isinstance(f, str | os.PathLike)
    name = os.fspath(f) if is_path else getattr(f, "name", "this file")
    arrays, metadata = _parse(Path(f).read_bytes() if is_path else f.read(), name)
    if "chalkgrad.version" not in metadata:
        return {key: _as_tensor(array) for key, array in arrays.items()}
    if metadata["chalkgrad.version"] != str(VERSION):
        raise InputError(
            f"{name} is in version {metadata['chalkgrad.version']} of the checkpoint format, and "
            f"this chalkgrad reads version {VERSION}. Upgrade chalkgrad."
        )
    try:
        return _put_together(json.loads(metadata["chalkgrad.structure"]), arrays)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is damaged: its tensors and its structure do not fit together ({error!r}). "
            "Use another copy."
        ) from None


def _take_apart(value: Any, path: tuple[Any, ...], arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON. Its tensors and arrays go into `arrays`, and leave their names behind."""
    if len(path) > DEEPEST:
        raise InputError(f"cannot save over {DEEPEST} levels of nesting. Does it contain itself?")
    match value:
        case Tensor():
            return {
                "tensor": _store(value.array, path, arrays),
                "requires_grad": value.requires_grad,
            }
        case np.ndarray():
            return {"array": _store(value, path, arrays)}
        case np.bool_() | np.integer():
            return value.item()
        case float() | np.floating():
            return float(value) if math.isfinite(value) else {"float": str(value)}
        case None | int() | str():
            return value
        case list() | tuple():
            items = [_take_apart(item, (*path, i), arrays) for i, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
        case Mapping():
            return {"dict": [_take_entry(*entry, path, arrays) for entry in value.items()]}
    if hasattr(value, "state_dict"):
        mend = "Save its .state_dict(), and give that to .load_state_dict() after loading."
    else:
        mend = "A checkpoint holds tensors, arrays, numbers, text, lists, tuples and dicts."
    raise DTypeError(f"cannot save the {type(value).__name__}{_where(path)}. {mend}")


def _take_entry(key: Any, value: Any, path: tuple[Any, ...], arrays: dict[str, Any]) -> list[Any]:
    return [_take_apart(part, (*path, key), arrays) for part in (key, value)]


def _store(array: Any, path: tuple[Any, ...], arrays: dict[str, np.ndarray]) -> str:
    """Add an array under a name of its own, and return the name."""
    name = ".".join(map(str, path)) if path else "tensor"
    if name in arrays or name == "__metadata__":  # {"a.b": x, "a": {"b": y}}
        name += f"#{len(arrays)}"
        return _store(array, (name,), arrays)
    try:
        arrays[name] = np.asarray(array, as_dtype(array.dtype), order="C")
    except DTypeError:
        raise DTypeError(
            f"cannot save the array of {array.dtype}{_where(path)}. Convert it with .tolist(), or "
            "with .astype() to a dtype that tensors have."
        ) from None
    return name


def _where(path: tuple[Any, ...]) -> str:
    return " at " + "".join(f"[{key!r}]" for key in path) if path else ""


def _put_together(part: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The reverse of `_take_apart`."""
    match part:
        case {"tensor": name, "requires_grad": requires_grad}:
            return _as_tensor(arrays.pop(name)).requires_grad_(requires_grad)
        case {"array": name}:
            return arrays.pop(name)
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(_put_together(items, arrays))
        case {"dict": entries}:
            return dict(_put_together(entries, arrays))
        case list():
            return [_put_together(item, arrays) for item in part]
        case dict():
            raise KeyError(*part)
    return part


def _as_tensor(array: np.ndarray) -> Tensor:
    return wrap(array if array.ndim else array[()])


def _parse(content: bytes, name: str) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The arrays and the text in a safetensors file."""
    try:
        entries = dict(safetensors.deserialize(content))
    except safetensors.SafetensorError as error:
        raise InputError(f"cannot load {name}: {_diagnosis(content, error)}") from None
    # The library has checked the header, but gives its text and its order only for files on disk.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    metadata = header.pop("__metadata__", None) or {}
    return {key: _as_array(key, **entries[key]) for key in header}, metadata


def _as_array(key: str, dtype: str, shape: list[int], data: bytes) -> np.ndarray:
    if dtype == "BF16":  # NumPy has no bfloat16, which is the upper half of a float32
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    if dtype not in _DTYPES:
        raise DTypeError(f"cannot load {key}, which holds {dtype}. Save it as float32 or int64.")
    stored = np.frombuffer(data, _DTYPES[dtype]).reshape(shape)
    return stored.astype(as_dtype(stored.dtype), copy=False)


def _diagnosis(content: bytes, error: Exception) -> str:
    """Why a file is not valid safetensors, and what to do about it."""
    if content[8:9] == b"{" or not content:
        return f"it is cut off or damaged ({error}). Copy, download or save it again."
    if content.startswith((b"PK\x03\x04", b"\x80")):
        return (
            "it is a pickle or a zip archive, as torch.save writes. Opening a pickle can run any "
            "code, so chalkgrad never does. In PyTorch, save the weights with "
            "safetensors.torch.save_file(model.state_dict(), 'model.safetensors')."
        )
    return (
        f"it is not a safetensors file, or only the start of one: it begins {content[:40]!r}. "
        "Other formats, such as pickles, are not read."
    )
