"""What is written on an op and on a fold, as plain text. All of it comes from the declaration."""

import re
from collections import Counter
from typing import Any

import numpy as np

from ...autograd.graph import Node, shape_of
from ...autograd.ops.arithmetic import pow_
from ...autograd.ops.indexing import ARRAY
from ..names import Names
from ..numbers import format_number
from .units import Unit

_SIGNS = {"*": "×", "-": "−", "/": "÷", "**": "^", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}
_OPERATOR = re.compile(r"\{\w+\} (\S+) \{\w+\}")
_CALL = re.compile(r"(\w+)\([^()]*\)")
_COMMUTING = ("+", "×", "⊙", "=", "≠", "&", "|")
_SUPERSCRIPTS = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_SPOKEN = {"neg": "× −1", "slice": "", "pick": ""}
_IMPLIED = ("shape", "keepdims", "index", "indices")  # the result's card, or the label, shows these
_USUAL = {"stride": 1, "padding": 0, "dilation": 1, "groups": 1, "reduction": "mean", "eps": 1e-5}


def operands(node: Node) -> list[int]:
    """The positions of the inputs that get an arrow."""
    if _exponent(node):
        return [0]
    shown = range(len(node.parents))[: node.op.shown_inputs]
    return [position for position in shown if node.values[position] is not None]


def op_label(node: Node, names: Names) -> str:
    """An operator's sign, or else the op's name."""
    if exponent := _exponent(node):
        return f"(·){exponent}"
    if operator := _OPERATOR.fullmatch(node.op.formula or ""):
        if operator[1] == "*" and all(shape_of(value) for value in node.values):
            return "⊙"
        return _SIGNS.get(operator[1], operator[1])
    called = _CALL.fullmatch(node.op.formula or "")
    name = _SPOKEN.get(node.op.name, called[1] if called else node.op.name)
    if isinstance(index := node.options.get("index"), tuple):
        arrays = (
            names.get(parent, "·") for parent in node.parents[len(node.op.inputs) :] if parent
        )
        parts = [next(arrays, "·") if part == ARRAY else _subscript(part) for part in index]
        return f"{name} [{', '.join(parts)}]".strip()
    return name


def op_details(node: Node, names: Names) -> list[str]:
    """The small print: which operand comes first, where that matters, and the options."""
    lines, formula = [], node.op.formula or ""
    if _OPERATOR.fullmatch(formula) and len(operands(node)) == 2:
        sign = op_label(node, names)
        a, b = [names[p] if p else _setting(x) for p, x in zip(node.parents, node.values)]
        obvious = sign in _COMMUTING or node.parents[1] is None  # a number is read as coming last
        if not obvious and len(a + b) <= 20:
            lines.append(f"{a} {sign} {b}")
    elif len(operands(node)) == len(node.op.inputs) > 2 and formula and not _CALL.match(formula):
        lines.append(re.sub(r"[{}]", "", formula).replace(".T", "ᵀ"))  # which input does what
    return lines + op_options(node)


def op_options(node: Node) -> list[str]:
    """The options that are not at their usual values, two to a line."""
    said = []
    for option, value in _options(node).items():
        text = _setting(value)
        usual = _setting(node.op.defaults.get(option, _USUAL.get(option)))
        if text and text != usual and option not in _IMPLIED:
            said.append(f"{option} {text}")
    return [", ".join(said[at : at + 2]) for at in range(0, len(said), 2)]


def unit_label(unit: Unit) -> str:
    """A unit in a word or two."""
    if unit.module:
        return unit.module.label
    if unit.kind == "op":
        return unit.nodes[0].op.name
    if unit.kind == "middle":
        return counted(len(unit.nodes), "op")
    return f"{round_label(unit)} × {unit.times:,}"


def round_label(repeat: Unit) -> str:
    """What one round of a repeat does."""
    parts = repeat.parts[: len(repeat.parts) // repeat.times]
    modules = [part.calls[len(repeat.calls) :][:1] for part in parts]
    if modules[0] and len(set(modules)) == 1:
        return modules[0][0].label
    if len(parts) == 1 and parts[0].kind != "repeat":
        return unit_label(parts[0])
    if len(parts) <= 3 and all(part.kind != "repeat" for part in parts):
        return f"({', '.join(map(unit_label, parts))})"
    return f"({counted(len(repeat.nodes) // repeat.times, 'op')})"


def commonest_ops(unit: Unit) -> str:
    """The ops that a fold mostly holds."""
    tally = Counter(node.op.name for node in unit.nodes)
    words = [name for name, _ in tally.most_common(4)]
    return ", ".join(words + ["…"] * (len(tally) > 4))


def counted(count: int, noun: str) -> str:
    """`1 op`, `20,000 ops`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _options(node: Node) -> dict[str, Any]:
    """The op's options, with a group of them, such as a window's stride and padding, spread out."""
    options: dict[str, Any] = {}
    for name, value in node.options.items():
        options |= value if isinstance(value, dict) else {name: value}
    return options


def _exponent(node: Node) -> str:
    """The raised exponent of a power such as `x ** 2`, which needs no card of its own."""
    if node.op is not pow_ or node.parents[1] is not None:
        return ""
    text = _setting(node.values[1])
    return text.translate(_SUPERSCRIPTS) if re.fullmatch(r"−?\d+", text) else ""


def _subscript(part: Any) -> str:
    if isinstance(part, slice):
        ends = ["" if end is None else str(end) for end in (part.start, part.stop, part.step)]
        return ":".join(ends if part.step not in (None, 1) else ends[:2])
    return "…" if part is ... else str(part)


def _setting(value: Any) -> str:
    """An option's value; nothing, if it is not of a kind that reads well."""
    if isinstance(value, int | float | np.number):
        return format_number(value, digits=6)
    if isinstance(value, tuple | list):
        parts = [_setting(part) for part in value]
        return parts[0] if len(set(parts)) == 1 else f"({', '.join(parts)})" if all(parts) else ""
    return str(value) if isinstance(value, str | np.dtype) else ""
