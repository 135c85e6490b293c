"""Which variable a result was stored in, read from the bytecode of the code that made it.

A node remembers the instruction that was running when it was made. That instruction left the result
on top of Python's stack. We follow the stack from there until the result is stored, or used up.
This needs no source file, and works long after the function has returned.
"""

import dis
from bisect import bisect_right
from collections.abc import Collection
from functools import lru_cache
from types import CodeType

_STORES = ("STORE_FAST", "STORE_NAME", "STORE_GLOBAL", "STORE_DEREF")
_IDLE = ("NOP", "NOT_TAKEN", "EXTENDED_ARG", "KW_NAMES", "PRECALL")
_CONSUMING_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SPECIAL")
_REACH = 200  # instructions to follow: enough for any one statement that we can make sense of


def stored_names(code: CodeType, offset: int) -> tuple[str, ...]:
    """The variable that the instruction's result goes to; several, if it is unpacked; or none."""
    steps, offsets = _instructions(code)
    at = bisect_right(offsets, offset) - 1
    if at < 0 or steps[at].opname.startswith(("STORE_", "POP_")):
        return ()
    if steps[at].opname == "PRECALL":  # Python 3.11 splits a call in two
        at += 1
    return _follow(code, at + 1)


def is_subscript(code: CodeType, offset: int) -> bool:
    """Whether the instruction is an `a[index]`, and not a call that indexes on its own account."""
    steps, offsets = _instructions(code)
    step = steps[bisect_right(offsets, offset) - 1]
    return step.opname == "BINARY_SUBSCR" or step.argrepr == "[]"  # the latter from Python 3.14


def used_on_the_spot(code: CodeType, offset: int, methods: Collection[str]) -> bool:
    """Whether the instruction's result goes straight to an operator or to one of `methods`, so
    that the program can do nothing else with it."""
    steps, offsets = _instructions(code)
    start, above = bisect_right(offsets, offset), 0
    start += steps[start - 1].opname == "PRECALL"
    for at, step in enumerate(steps[start : start + _REACH], start):
        if step.opname in _CONSUMING_LOADS and above == 0:
            return step.argval in methods
        if any(word in step.opname for word in ("JUMP", "COPY", "SWAP", "UNPACK", "RETURN")):
            return False
        if step.opname not in _IDLE and (above := above + _stack_effect(steps, at)) < 1:
            return step.opname in ("BINARY_OP", "COMPARE_OP", "UNARY_NEGATIVE")
    return False


@lru_cache(maxsize=256)
def loop_variables(code: CodeType) -> set[str]:
    """The targets of the code's `for` loops, which only borrow the value that they hold."""
    steps = _instructions(code)[0]
    loops = [at for at, step in enumerate(steps) if step.opname == "FOR_ITER"]
    return {name for at in loops for name in _follow(code, at + 1)}


def _follow(code: CodeType, at: int) -> tuple[str, ...]:
    steps, offsets = _instructions(code)
    above = 0  # how many values lie on top of ours
    for _ in range(_REACH):
        step = steps[at]
        kind, at = step.opname, at + 1
        if kind in _IDLE or (kind == "COPY" and above == 0):
            continue
        if kind == "JUMP_FORWARD":  # the end of the first arm of `a if c else b`
            at = offsets.index(step.argval)
        elif kind.startswith(_STORES):
            stored = _targets(step)
            if above < len(stored):
                return (stored[above],)
            above += dis.stack_effect(step.opcode, step.arg)
        elif kind == "SWAP":
            above = {0: step.argval - 1, step.argval - 1: 0}.get(above, above)
        elif kind == "UNPACK_SEQUENCE" and above == 0:
            return _unpacked(steps[at:], step.argval)
        elif kind == "BUILD_TUPLE" and above < step.argval:  # a, b, c, d = w, x, y, z
            unpacks = steps[at].opname == "UNPACK_SEQUENCE" and steps[at].argval == step.argval
            names = _unpacked(steps[at + 1 :], step.argval) if unpacks else ()
            return names[step.argval - 1 - above :][:1]
        elif kind == "STORE_ATTR" and above == 1:  # self.h = ...
            return (step.argval,)
        elif kind == "STORE_SUBSCR" and above == 2:
            return _item_name(steps[at - 3], steps[at - 2])
        elif kind in _CONSUMING_LOADS and above == 0:
            if step.argval != "requires_grad_":  # which hands the same tensor back
                return ()
            at = next(i for i in range(at, len(steps)) if steps[i].opname.startswith("CALL")) + 1
        elif "JUMP" in kind or kind.startswith(("RETURN", "RAISE", "RERAISE", "YIELD", "FOR_")):
            return ()
        else:
            above += _stack_effect(steps, at - 1)
            if above < (0 if kind.startswith("STORE_") else 1):
                return ()
    return ()


def _stack_effect(steps: list[dis.Instruction], at: int) -> int:
    """How much an instruction grows the stack, counting Python 3.11's PRECALL with its CALL."""
    halves = [steps[at], steps[at - 1]] if steps[at - 1].opname == "PRECALL" else [steps[at]]
    return sum(dis.stack_effect(half.opcode, half.arg) for half in halves)


def _targets(store: dis.Instruction) -> tuple[str, ...]:
    """What one instruction stores to. From Python 3.13, it may be two instructions in one."""
    if isinstance(store.argval, str):
        return (store.argval,)
    return store.argval[: store.opname.count("STORE")]


def _unpacked(steps: list[dis.Instruction], count: int) -> tuple[str, ...]:
    """The `count` plain variables that the next instructions store to, or none."""
    names: list[str] = []
    for step in steps:
        if len(names) >= count:
            break
        if step.opname.startswith(_STORES):
            names += _targets(step)
        elif step.opname not in _IDLE:
            return ()
    return tuple(names[:count])


def _item_name(container: dis.Instruction, key: dis.Instruction) -> tuple[str, ...]:
    """`cache["z"] = ...` makes a z, and `h[t] = ...` makes an h."""
    if key.opname == "LOAD_CONST" and isinstance(key.argval, str):
        return (key.argval,)
    if key.opname.startswith("LOAD_FAST") and isinstance(key.argval, tuple):  # two loads in one
        return (key.argval[0],)
    plain = key.opname.startswith("LOAD_") and key.opname not in _CONSUMING_LOADS
    named = container.opname.startswith("LOAD_") and isinstance(container.argval, str)
    return (container.argval,) if plain and named else ()


@lru_cache(maxsize=64)
def _instructions(code: CodeType) -> tuple[list[dis.Instruction], list[int]]:
    steps = list(dis.get_instructions(code))
    return steps, [step.offset for step in steps]
