"""What is written on an op and on a fold, as plain text. All of it comes from the declaration."""

import re
from collections import Counter
from typing import Any

from ....autograd import Node, shape_of
from ....autograd.ops.arithmetic import pow_
from ...formulas import text
from ...formulas.parsing import function_name, index_parts, inputs_of, spoken_name, worth_saying
from ...names import Names
from ...numbers import SUPERSCRIPTS, counted, format_number
from .units import Unit

_SIGNS = {"*": "×", "-": "−", "/": "÷", "**": "^", "<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}
_OPERATOR = re.compile(r"\{\w+\} (\S+) \{\w+\}")
_COMMUTING = ("+", "×", "⊙", "=", "≠", "&", "|")
_SPOKEN = {"neg": "× −1", "slice": "", "pick": ""}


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
    name = _SPOKEN.get(node.op.name, spoken_name(node.op))
    if isinstance(index := node.options.get("index"), tuple):
        parts = index_parts(index, inputs_of(node, names)[len(node.op.inputs) :])
        return f"{name} [{', '.join(map(text, parts))}]".strip()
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
    elif len(operands(node)) == len(node.op.inputs) > 2 and not function_name(node.op):
        lines.append(re.sub(r"[{}]", "", formula).replace(".T", "ᵀ"))  # which input does what
    return lines + op_options(node)


def op_options(node: Node) -> list[str]:
    """The options that are not at their usual values, two to a line."""
    said = [f"{name} {_setting(value)}" for name, value in worth_saying(node, node.options)]
    return [", ".join(said[at : at + 2]) for at in range(0, len(said), 2)]


def unit_label(unit: Unit) -> str:
    """A unit in a word or two."""
    if unit.module:
        return unit.module.label
    if unit.kind == "op":
        return spoken_name(unit.nodes[0].op)
    if unit.kind in ("middle", "statement"):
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
    tally = Counter(spoken_name(node.op) for node in unit.nodes)
    words = [name for name, _ in tally.most_common(4)]
    return ", ".join(words + ["…"] * (len(tally) > 4))


def _exponent(node: Node) -> str:
    """The raised exponent of a power such as `x ** 2`, which needs no card of its own."""
    if node.op is not pow_ or node.parents[1] is not None:
        return ""
    power = _setting(node.values[1])
    return power.translate(SUPERSCRIPTS) if re.fullmatch(r"−?\d+", power) else ""


def _setting(value: Any) -> str:
    return format_number(value, digits=6) if isinstance(value, int | float) else str(value)
