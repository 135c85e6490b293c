"""Which of the user's functions the search may call: only those that do nothing but arithmetic."""

import builtins
import dis
import types
from typing import Any

import numpy as np

from ..arrays import is_numeric
from ..tracing.functions import is_users
from ..tracing.recorder import ARITHMETIC

LIBRARIES = {"numpy", "math", "scipy", "torch"}
LOOPS_AND_EFFECTS = {"FOR_ITER", "JUMP_BACKWARD", "STORE_GLOBAL", "STORE_DEREF", "IMPORT_NAME"}
FILE_METHODS = ("save", "tofile", "dump", "write")


def is_formula(function: Any, depth: int = 3) -> bool:
    """Whether a function has no loop, sets no global, and mentions only numbers and formulas."""
    code = function.__code__
    steps = {instruction.opname for instruction in dis.get_instructions(code)}
    if not depth or not is_users(code.co_filename) or steps & LOOPS_AND_EFFECTS:
        return False
    if any(name.startswith(FILE_METHODS) for name in code.co_names):
        return False
    owner = getattr(function, "__self__", None)
    members = [getattr(type(owner), name, None) for name in code.co_names]
    mentioned = [member for member in members if isinstance(member, types.FunctionType)]
    for step in dis.get_instructions(code):
        if step.opname == "LOAD_GLOBAL":
            name = step.argval
            mentioned.append(function.__globals__.get(name, getattr(builtins, name, None)))
    try:
        mentioned += [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # a variable that is not yet assigned
        return False
    return all(_is_arithmetic(thing, depth - 1) for thing in mentioned)


def _is_arithmetic(thing: Any, depth: int) -> bool:
    if isinstance(thing, types.FunctionType) and is_users(thing.__code__.co_filename):
        return is_formula(thing, depth)
    if is_numeric(thing) or isinstance(thing, np.ufunc | bool | str):
        return True
    if any(thing is function for function in (*ARITHMETIC, len)):
        return True
    is_module = isinstance(thing, types.ModuleType)
    module = thing.__name__ if is_module else getattr(thing, "__module__", None)
    return str(module).partition(".")[0] in LIBRARIES
