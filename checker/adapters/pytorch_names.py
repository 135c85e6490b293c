"""The checks under PyTorch's names in `autograd`: they return True, or raise with the report."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...autograd import GradientError, InputError, default_generator, functions, grad
from ...pytorch import loaded_torch
from ..algorithm import quietly
from ..arrays import is_tensor, is_torch, like
from ..nesting import leaves
from ..numerics.finite_differences import Point
from ..numerics.randomness import Replay
from ..numerics.verdict import random_signs
from ..subject import Subject
from .tensors import TensorCall, differentiable, listed, names_for, with_line_in_functions

EPS, ATOL, RTOL = 1e-6, 1e-5, 1e-3  # PyTorch's defaults


class GradcheckError(GradientError):
    """A gradient check failed. The message is the report."""


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = EPS,
    atol: float = ATOL,
    rtol: float = RTOL,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Check the gradients with respect to the inputs that require one.

    By default the checker chooses its own steps and tolerances. If `eps`, `atol` or `rtol` is
    changed, PyTorch's rule decides: each entry of the Jacobian is within `atol + rtol * |slope|`.
    """
    _refuse(
        nondet_tol=nondet_tol,
        check_grad_dtypes=check_grad_dtypes,
        check_batched_grad=check_batched_grad,
        check_batched_forward_grad=check_batched_forward_grad,
        check_forward_ad=check_forward_ad,
        check_backward_ad=not check_backward_ad,
        masked=masked,
    )
    return _decide(
        TensorCall(func, inputs, with_parameters=False), eps, atol, rtol, raise_exception
    )


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    eps: float = EPS,
    atol: float = ATOL,
    rtol: float = RTOL,
    gen_non_contig_grad_outputs: bool = False,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    fast_mode: bool = False,
    masked: bool = False,
) -> bool:
    """Check second derivatives: the gradient of the backward pass itself, as `gradcheck` would."""
    _refuse(
        nondet_tol=nondet_tol,
        check_grad_dtypes=check_grad_dtypes,
        check_batched_grad=check_batched_grad,
        gen_non_contig_grad_outputs=gen_non_contig_grad_outputs,
        check_fwd_over_rev=check_fwd_over_rev,
        check_rev_over_rev=not check_rev_over_rev,
        masked=masked,
    )
    inputs = listed(inputs)
    upstreams = _random_upstreams(func, inputs) if grad_outputs is None else listed(grad_outputs)

    def backward_pass(*arguments: Any) -> Any:
        given, seeds = arguments[: len(inputs)], arguments[len(inputs) :]
        wanted = [x for _, x in leaves(given) if is_tensor(x) and x.requires_grad]
        outputs = differentiable(func(*given))
        if not outputs[0].requires_grad:
            return 0 * wanted[0]
        torch = is_torch(outputs[0]) and loaded_torch()
        gradients, cat = (torch.autograd.grad, torch.cat) if torch else (grad, functions.cat)
        found = gradients(outputs, wanted, seeds, create_graph=True, materialize_grads=True)
        # As one output, a gradient that has lost its history cannot be passed over.
        return cat([gradient.reshape(-1) for gradient in found])

    names = names_for(func, len(inputs)) + [f"grad_outputs[{i}]" for i in range(len(upstreams))]
    call = TensorCall(backward_pass, inputs + upstreams, with_parameters=False, names=names)
    return _decide(call, eps, atol, rtol, raise_exception)


def _refuse(**changed: Any) -> None:
    for name, is_changed in changed.items():
        if is_changed:
            raise InputError(f"{name} is not supported here: leave it at its default.")


def _random_upstreams(func: Callable[..., Any], inputs: list[Any]) -> list[Any]:
    call, rng = TensorCall(func, inputs, with_parameters=False), np.random.default_rng(0)
    call.promote = False
    with call, Replay([func], [default_generator]), quietly():
        outputs, _ = call.run([variable.value for variable in call.variables])
    arrays = [np.asarray(random_signs(rng, out.shape), np.result_type(out, 1.0)) for out in outputs]
    return [like(call.floats[0], array).requires_grad_() for array in arrays]


def _decide(call: TensorCall, eps: float, atol: float, rtol: float, raise_exception: bool) -> bool:
    report = with_line_in_functions(call.check(), call)
    complaint = None if report.ok else str(report)
    if (eps, atol, rtol) != (EPS, ATOL, RTOL) and not report.error:
        outlier = _outlier(call, eps, atol, rtol)
        complaint = outlier and (complaint or outlier)
    if complaint and raise_exception:
        raise GradcheckError(complaint)
    return not complaint


def _outlier(call: TensorCall, eps: float, atol: float, rtol: float) -> str | None:
    """Compare whole Jacobians, entry by entry, and describe the first entry out of tolerance."""
    with call, Replay([call.fn, call.inputs], [default_generator]) as replay, quietly():
        subject = Subject(call.run, call.variables, replay.rewind)
        point = Point(subject, subject.given)
        rows = [subject.backward(point.values, one_hot) for one_hot in np.eye(subject.size)]
        for i in subject.checked:
            x = point.values[i]
            for entry in np.ndindex(x.shape):
                one_hot = np.zeros(x.shape)
                one_hot[entry] = 1
                slopes = point.central(i, one_hot, eps)
                claimed = np.array([0.0 if (g := row[i]) is None else g[entry] for row in rows])
                if not np.allclose(claimed, slopes, rtol, atol):
                    return (
                        f"At {call.variables[i].name}{list(entry)}, the gradient differs from the "
                        f"finite difference by {np.abs(claimed - slopes).max():.2g}, beyond the "
                        "tolerance that was asked for. With its own choice of step and tolerance "
                        "the checker finds it right: try without eps, atol and rtol."
                    )
    return None
