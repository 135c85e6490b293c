"""Checks for functions of Tensors: models, custom ops, and the engine's own rules."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from ...autograd import InputError, Tensor, default_generator, enable_grad, grad
from ...pytorch import loaded_torch
from ...reaching import reachable, walk
from ..algorithm import check, quietly
from ..arrays import is_float_array, is_tensor, is_torch, plain
from ..names import argument_names, name_at
from ..nesting import leaves, rebuild
from ..numerics.randomness import Replay
from ..report import Report
from ..subject import Array, Backward, ConventionError, Gradients, Variable
from .functions import check_backward


def gradcheck(fn: Callable[..., Any], inputs: Any = ()) -> Report:
    """Check the gradients of `fn(*inputs)` against finite differences, and return a report.

    It checks the inputs that require a gradient (if none does, all floating-point ones), and the
    parameters that `fn` uses, such as a module's. The check runs in float64 where the code allows.
    Every tensor and every `.grad` is left as it was.

    >>> x = cg.tensor([0.5, -1.0, 2.0], requires_grad=True)
    >>> cg.gradcheck(lambda x: x * x.tanh(), x)
    <Gradient check passed. dx is right.>
    >>> cg.gradcheck(lambda x: x * x.detach(), x).fault
    'scale'
    """
    inputs = listed(inputs)
    call = TensorCall(fn, inputs, with_parameters=True)
    report = call.check()
    function = getattr(fn, "__self__", fn)
    if report.error and _is_function(function):
        closer = _FunctionCall(function, inputs).check()
        report = closer if closer.findings else report
    return with_line_in_functions(report, call)


def with_line_in_functions(report: Report, call: "TensorCall") -> Report:
    """Check each custom Function without the engine, on what it was given. The last goes first."""
    if not report.findings:
        return report
    from unittest import mock  # slow to import

    functions = [thing for _, thing in walk({"": [call.fn, call.inputs]}) if _is_function(thing)]
    received = {}
    if not functions:
        return report

    def noting(function: Any) -> Any:
        forward = function.forward

        def note(*given: Any) -> Any:
            inputs = given[1:] if argument_names(forward, 1) == ["ctx"] else given
            received[function] = [x.detach().clone() if is_tensor(x) else x for x in inputs]
            return forward(*given)

        return mock.patch.object(function, "forward", staticmethod(functools.wraps(forward)(note)))

    # The verdict stands, whatever keeps us from finding the line.
    with contextlib.suppress(Exception), quietly():
        with contextlib.ExitStack() as stack:
            for function in functions:
                stack.enter_context(noting(function))
            stack.enter_context(Replay([call.fn, call.inputs], [default_generator]))
            stack.enter_context(call).run([np.array(v.value, float) for v in call.variables])
        for function, given in reversed(received.items()):
            if (alone := check_backward(function.forward, function.backward, given)).line:
                return dataclasses.replace(
                    report, line=alone.line, cause=alone.cause, mend=alone.mend
                )
    return report


def listed(inputs: Any) -> list[Any]:
    """Read `inputs`: a tuple, list or iterator of the arguments, or just one."""
    return list(inputs) if isinstance(inputs, tuple | list | Iterator) else [inputs]


def is_module(thing: Any) -> bool:
    """Whether `thing` is a module or a custom Function, ours or PyTorch's: an engine runs it."""
    return _is_function(thing) or (callable(thing) and hasattr(thing, "named_parameters"))


def differentiable(result: Any) -> list[Any]:
    """The outputs to check. Beside others, one without a history (an index, a mask) is left out."""
    outputs = [leaf for _, leaf in leaves(result) if is_tensor(leaf)]
    if not outputs:
        raise ConventionError(
            f"The function should return Tensors, but it returned {type(result).__name__}. "
            "For NumPy code, use check_backward or check_loss."
        )
    return [output for output in outputs if output.requires_grad] or outputs


class TensorCall:
    """A function with its inputs, which can be run on other values of any tensor that it reaches.

    The function may hold a tensor itself, as a module holds its weights. So each tensor is
    borrowed: it holds other numbers during a run, and is put back when the `with` block ends.
    """

    def __init__(
        self,
        fn: Any,
        inputs: Any,
        with_parameters: bool,
        names: Sequence[str] | None = None,
    ) -> None:
        self.fn, self.inputs = fn.apply if _is_function(fn) else fn, listed(inputs)
        self.promote = True
        names = names or names_for(self.fn, len(self.inputs))
        self._loan_type, kind = _library_of(fn, self.inputs)
        held = reachable({"": self.fn}, kind)
        known = {id(tensor): name for name, tensor in held.items()}

        found: dict[int, tuple[Tensor, str, int | None]] = {}
        for path, leaf in leaves(self.inputs):
            if isinstance(leaf, kind):
                position: int = path[0]
                name = name_at(names[position], path[1:])
                if name.startswith("inputs["):  # `lambda *_: loss()` has better names for them
                    name = known.get(id(leaf), name)
                found.setdefault(id(leaf), (leaf, name, position))
        in_inputs = reachable(dict(zip(names, self.inputs)), kind)  # an input may be a module
        for name, tensor in [*held.items(), *in_inputs.items()]:
            found.setdefault(id(tensor), (tensor, name, None))

        self.tensors = [tensor for tensor, _, _ in found.values()]
        floats = [entry for entry in found.values() if is_float_array(entry[0])]
        self.floats = [tensor for tensor, _, _ in floats]
        self.variables = [Variable(name, plain(t), position) for t, name, position in floats]
        self.needs_grad = [tensor.requires_grad for tensor in self.floats]

        arguments = [i for i, v in enumerate(self.variables) if v.position is not None]
        self.wanted = [i for i in arguments if self.needs_grad[i]]
        self.parameters = []
        if with_parameters:
            self.wanted = self.wanted or arguments
            self.parameters = [
                i for i, needs in enumerate(self.needs_grad) if needs and i not in arguments
            ]
        if not self.wanted and not self.parameters:
            raise InputError(
                "there is no gradient to check: pass at least one floating-point Tensor with "
                "requires_grad=True. For NumPy code, use check_backward or check_loss."
            )

    def __enter__(self) -> Self:
        self._loan = self._loan_type(
            self.tensors, (part for _, part in walk({"": [self.fn, self.inputs]}))
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._loan.give_back()

    def check(self) -> Report:
        """Check in float64, or as given if the code insists on its own dtype."""
        code = [self.fn, self.inputs]
        # The backward pass is an engine's, so no line of this code can be blamed.
        attempt = functools.partial(
            check, self.run, self.variables, code, [default_generator], find_line=False
        )
        with self:
            report = attempt()
            if report.error and any(v.value.dtype != np.float64 for v in self.variables):
                self.promote = False
                return attempt()
        return report

    def run(self, values: list[Array]) -> tuple[list[Any], Backward]:
        """Call the function with `values` in its floating-point tensors."""
        self._loan.reset()
        for i, (tensor, value) in enumerate(zip(self.floats, values)):
            self._loan.fill(tensor, value, self.promote, self.needs_grad[i] or i in self.wanted)
        with self._loan.enable_grad():
            outputs = differentiable(self.fn(*rebuild(self.inputs, _writable)))

        def gradients(upstreams: list[Array]) -> Gradients:
            indices = self.wanted + self.parameters
            if not outputs[0].requires_grad:
                return dict.fromkeys(self.wanted)
            found = self._loan.grad(outputs, [self.floats[i] for i in indices], upstreams)
            return {
                i: plain(gradient)
                for i, gradient in zip(indices, found)
                if gradient is not None or i in self.wanted  # a tensor within reach may be unused
            }

        return [np.array(plain(output)) for output in outputs], gradients


class _Loan:
    """Our own tensors, borrowed. `bridge/checking.py` does the same for PyTorch's."""

    enable_grad = staticmethod(enable_grad)

    def __init__(self, tensors: list[Tensor], objects: Iterable[Any]) -> None:
        self._found = [(t, t.array, t._node, t._alias) for t in tensors]

    def reset(self) -> None:
        for tensor, array, _, _ in self._found:
            tensor.array, tensor._node, tensor._alias = array, None, None

    def fill(self, tensor: Tensor, value: Array, promote: bool, requires_grad: bool) -> None:
        tensor.array = value if promote else value.astype(tensor.dtype)
        if requires_grad:
            tensor.requires_grad_()

    def grad(self, outputs: list[Any], inputs: list[Any], upstreams: list[Array]) -> Sequence[Any]:
        return grad(outputs, inputs, upstreams, allow_unused=True)

    def give_back(self) -> None:
        for tensor, array, node, alias in self._found:
            tensor.array, tensor._node, tensor._alias = array, node, alias
            if tensor._alias:  # a write during the check has not known of it
                tensor._alias.storage.add(tensor)


def _library_of(fn: Any, inputs: list[Any]) -> tuple[Any, type]:
    """The kind of loan and of tensor that the call works on: ours, or PyTorch's."""
    nearest = next((x for _, x in walk({"inputs": inputs, "fn": fn}) if is_tensor(x)), None)
    if not is_torch(nearest):
        return _Loan, Tensor
    from ...bridge.checking import Loan

    return Loan, loaded_torch().Tensor


class _FunctionCall(TensorCall):
    """Takes a custom Function's gradients straight from its `backward`.

    The engine refuses a gradient of the wrong shape. Seen directly, it can be diagnosed.
    """

    def __init__(self, function: Any, inputs: list[Any]) -> None:
        self.shares: dict[int, Any] = {}

        def backward(ctx: Any, *upstreams: Any) -> tuple[None, ...]:
            shares = function.backward(ctx, *upstreams)
            self.shares = dict(enumerate(listed(shares)))
            return (None,) * len(self.shares)

        watched = type(function.__name__, (function,), {"backward": staticmethod(backward)})
        super().__init__(watched, inputs, with_parameters=True)

    def run(self, values: list[Array]) -> tuple[list[Any], Backward]:
        outputs, backward = super().run(values)

        def gradients(upstreams: list[Array]) -> Gradients:
            backward(upstreams)
            shares = {i: self.shares.get(self.variables[i].position or 0) for i in self.wanted}
            return {i: plain(share) for i, share in shares.items()}

        return outputs, gradients


def _writable(_: Any, leaf: Any) -> Any:
    """A copy of an argument that the function is free to change in place."""
    if is_tensor(leaf):
        return leaf.clone()
    return leaf.copy() if isinstance(leaf, Array) else leaf


def _is_function(fn: Any) -> bool:
    return isinstance(fn, type) and hasattr(fn, "apply") and hasattr(fn, "backward")


def names_for(fn: Any, count: int) -> list[str]:
    """Name the inputs as a module's or a custom Function's `forward` does."""
    owner = getattr(fn, "__self__", fn)
    if _is_function(owner):
        names = argument_names(owner.forward, count + 1)
        return names[1:] if names[0] == "ctx" else names[:count]
    return argument_names(getattr(fn, "forward", fn), count)
