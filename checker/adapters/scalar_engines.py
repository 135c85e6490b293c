"""Checks for a student's own scalar engine, in the style of micrograd's `Value`."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...autograd import InputError
from ..algorithm import check
from ..names import argument_names
from ..report import Report
from ..subject import Array, Backward, Gradients, Variable

Expression = Callable[..., Any]

METHODS = ("exp", "log", "sqrt", "tanh", "sigmoid", "relu", "leaky_relu", "sin", "cos", "abs")
POSITIVE_ONLY = ("log", "sqrt")
POSITIVE, MIXED = np.array([0.7, 1.3, 1.9, 0.4]), np.array([-1.1, 0.6, 1.7, -0.3])

OVERWRITES = (
    "is right when each value is used once, but loses a contribution when one is used twice. "
    "Accumulate with grad += rather than grad =."
)
NOT_ADDED_UP = (
    "is right when each value is used once, but not when one is used twice. Each use must add its "
    "own share to grad, exactly once."
)
NOT_STARTED = (
    "Every gradient is zero, even after a single operation. Does backward() set the grad of the "
    "root, the value on which it is called, to 1 before it goes back through the graph?"
)
OUT_OF_ORDER = (
    "Each operation is right by itself, but not a graph in which an intermediate value is used "
    "twice. backward() must visit each node once, and only after all the nodes that use it: in "
    "reverse topological order."
)


def check_value(
    value_class: type, expression: Expression | None = None, inputs: Sequence[float] = ()
) -> Report:
    """Check a class with `.data`, `.grad` and `.backward()`, such as micrograd's `Value`.

    Alone, it tries every operation that the class has, then values that are used twice, and
    reports the first that fails. Given `expression` and the numbers to call it on, it checks that.
    """
    if not isinstance(value_class, type) or not hasattr(value_class, "backward"):
        raise InputError(f"check_value needs a class with a backward method, not {value_class!r}.")
    if expression is None:
        return _check_class(value_class)
    report = _check_expression(value_class, expression, [np.array(float(x)) for x in inputs])
    if report.findings and (cause := _check_class(value_class)).findings:
        # The expression shows which gradients are spoilt, and the class's own check shows why.
        first = cause.findings[0]
        findings = [dataclasses.replace(f, fault=first.fault) for f in report.findings]
        findings[0] = dataclasses.replace(findings[0], hint=" ".join([*cause.notes, first.hint]))
        return dataclasses.replace(report, findings=tuple(findings))
    return report


def _check_class(value_class: type) -> Report:
    passed = []
    for text, operation, inputs in _operations(value_class):
        # The upstream gradient is brought in by a product, so the product goes first without one.
        for weighted in (False, True) if text == "a * b" else (hasattr(value_class, "__mul__"),):
            report = _check_expression(value_class, operation, inputs, weighted)
            if not passed and not weighted and _is_all_zeros(report, len(inputs)):
                return _explained(report, "zero", NOT_STARTED)
            if not report.ok:
                return dataclasses.replace(report, notes=(f"This is in {text}.",))
        passed.append((text, operation, inputs))
    if not passed:
        return Report(undecided=f"{value_class.__name__} has no operation that could be checked.")

    join = operator.add if hasattr(value_class, "__add__") else operator.mul
    for text, operation, inputs in passed:
        report = _check_expression(value_class, _twice(operation, join), inputs)
        if not report.ok:
            rows = [row for finding in report.findings for row in finding.rows if not row.agrees]
            if not all(np.isclose(2 * row.got, row.expected, 1e-3) for row in rows):
                return _explained(report, "other", f"The gradient of {text} {NOT_ADDED_UP}")
            return _explained(report, "overwrite", f"The gradient of {text} {OVERWRITES}")
    for graph in (_diamond, _ladder):
        report = _check_expression(value_class, graph, [POSITIVE, MIXED])
        if not report.ok:
            return _explained(report, "other", OUT_OF_ORDER)
    return Report(right=tuple(f"the gradient of {text}" for text, _, _ in passed))


def _operations(value_class: type) -> Iterator[tuple[str, Expression, list[Array]]]:
    """Yield what the class can do, each operation after those that it is usually built from."""
    a, b = MIXED, POSITIVE
    table: list[tuple[str, str, Expression, list[Array]]] = [
        ("a * b", "__mul__", lambda a, b: a * b, [a, b]),
        ("a + b", "__add__", lambda a, b: a + b, [a, b]),
        ("a ** 3", "__pow__", lambda a: a**3, [a]),
        ("a ** -0.5", "__pow__", lambda a: a**-0.5, [b]),
        ("-a", "__neg__", lambda a: -a, [a]),
        ("a - b", "__sub__", lambda a, b: a - b, [a, b]),
        ("a / b", "__truediv__", lambda a, b: a / b, [a, b]),
        ("3 * a", "__rmul__", lambda a: 3 * a, [a]),
        ("3 + a", "__radd__", lambda a: 3 + a, [a]),
        ("3 - a", "__rsub__", lambda a: 3 - a, [a]),
        ("3 / a", "__rtruediv__", lambda a: 3 / a, [b]),
        ("abs(a)", "__abs__", lambda a: abs(a), [a]),
    ]
    table += [(f"a.{m}()", m, _method(m), [b if m in POSITIVE_ONLY else a]) for m in METHODS]
    for text, method, operation, inputs in table:
        if hasattr(value_class, method):
            yield text, operation, inputs


def _method(name: str) -> Expression:
    return lambda a: getattr(a, name)()


def _twice(operation: Expression, join: Expression) -> Expression:
    return functools.wraps(operation)(lambda *xs: join(operation(*xs), operation(*xs)))


def _diamond(a: Any, b: Any) -> Any:
    shared = a * b
    return shared * (shared + a) + (shared * b) * shared


def _ladder(a: Any, b: Any) -> Any:
    """Paths of unequal length, both ways round: what a breadth-first walk gets wrong."""
    shared = a * b
    left = shared + (shared * a + b) * b
    return ((left * a + b) * b + a) + left


def _is_all_zeros(report: Report, inputs: int) -> bool:
    return [finding.fault for finding in report.findings] == ["zero"] * inputs


def _explained(report: Report, fault: str, hint: str) -> Report:
    if not report.findings:
        return report
    finding = dataclasses.replace(report.findings[0], fault=fault, hint=hint)
    return Report((finding,), line=report.line, cause=report.cause, mend=report.mend)


def _gradient_in(leaf: Any) -> Any:
    is_minitorch = hasattr(leaf, "derivative") and not hasattr(leaf, "grad")
    return (leaf.derivative if is_minitorch else leaf.grad) or 0.0


def _check_expression(
    value_class: type, expression: Expression, inputs: list[Array], weighted: bool = False
) -> Report:
    """Check `expression` on each entry of `inputs` in turn, as if it were an elementwise layer."""
    shape = inputs[0].shape if inputs else ()

    def run(values: list[Array]) -> tuple[list[Any], Backward]:
        rows = [[value_class(float(x)) for x in row] for row in zip(*(v.flat for v in values))]
        outs = [expression(*row) for row in rows]

        def gradients(upstreams: list[Array]) -> Gradients:
            for out, upstream in zip(outs, upstreams[0].flat):
                (out * value_class(float(upstream)) if weighted else out).backward()
            factor = 1.0 if weighted else upstreams[0]
            columns = zip(*([_gradient_in(leaf) for leaf in row] for row in rows))
            return {i: factor * np.reshape(column, shape) for i, column in enumerate(columns)}

        return [np.reshape([out.data for out in outs], shape)], gradients

    names = argument_names(expression, len(inputs))
    variables = [Variable(name, x, i) for i, (name, x) in enumerate(zip(names, inputs))]
    report = check(run, variables, [expression, value_class])
    wrong = [row.entry for finding in report.findings for row in finding.rows if not row.agrees]
    if not (shape and wrong):
        return report
    # The engine sees one number at a time, and so must the search for the line.
    numbers = [np.array(x[wrong[0]]) for x in inputs]
    return report.with_line_of(_check_expression(value_class, expression, numbers, weighted))
