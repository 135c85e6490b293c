"""Upstream times local, forks, and the order of the backward pass."""

import numpy as np

from ...autograd import tensor
from ..exercise import WrongAnswer, close, exercise, require, require_backward, require_close


@exercise("Each input gets upstream × local. How far does u·v move if you nudge u alone?")
def exercise_1(du, dv):
    u, v = tensor(3.0, requires_grad=True), tensor(-2.0, requires_grad=True)
    (5 * (u * v)).backward()
    require(not close([du, dv], [v.grad, u.grad]), "The two are the wrong way round.")
    require(not close([du, dv], [u.grad / 5, v.grad / 5]), "Those are only the local gradients.")
    require_close(du, u.grad, "du")
    require_close(dv, v.grad, "dv")


@exercise("Compute p and q first. Both p and x are used twice, so each gets two shares.")
def exercise_2(dq, dp, dx, dy):
    x, y = tensor(3.0, requires_grad=True), tensor(2.0, requires_grad=True)
    p = x * y
    q = p + x
    (p * q).backward()
    require_close(dq, q.grad, "dq")
    require(not close(dp, q) and not close(dp, q.grad), "dp is only one of the shares of p.")
    require_close(dp, p.grad, "dp")
    require(not close(dx, p.grad * y), "dx lacks the share that q sends to x.")
    require_close(dx, x.grad, "dx")
    require_close(dy, y.grad, "dy")


@exercise("Draw the graph. Start at L, and go on to a value only when all its users are listed.")
def exercise_3(order):
    inputs = {"c": "ad", "L": "ab", "a": "x", "b": "cd", "d": "a"}
    order = list(order)
    order = order[:-1] if order[-1:] == ["x"] else order  # nothing is sent on from x
    require(sorted(order) == sorted(inputs), "List each of a, b, c, d and L once.")
    require(order[-1] != "L", "That is the way of the forward pass. The backward pass starts at L.")
    for position, name in enumerate(order):
        for user in order[position:]:
            require(
                name not in inputs[user], f"{name} is visited before {user} has sent its share."
            )


@exercise("z is used twice: by the product, and by the sigmoid. Add both shares before going on.")
def exercise_4(forward, backward):
    W, x, b = np.array([0.4, -0.7, 1.1]), np.array([1.5, 0.6, -0.8]), 1.3
    z = tensor(W @ x + b, dtype=np.float64)
    a = z.sigmoid()
    try:
        require_backward(forward, backward, (W, x, b), z * a)
    except WrongAnswer as wrong:
        if wrong.report is not None and not wrong.report.error:
            db = backward(1.0, forward(W, x, b)[1])[-1]
            if close(db, a) or close(db, z * a * (1 - a)):
                raise WrongAnswer("z is a fork, and a share is missing.", wrong.report) from None
        raise
