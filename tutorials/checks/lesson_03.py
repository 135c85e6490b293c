"""A scalar engine, stage by stage. Each stage is checked without the later ones."""

import operator
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ...autograd import grad, tensor
from ...checker import check_value
from ..exercise import Unfinished, close, exercise, require, require_close, require_pass


@exercise("Follow `add`. If a moves a little, how many times as far does a·b move?")
def exercise_1(Value, mul):
    for inputs in [(2.0, -3.0), (0.5, 4.0)]:
        _check_op(Value, "mul", mul, operator.mul, inputs)


@exercise("Each has one parent. Take the local gradient at `a.data`; for tanh, `out` gives it.")
def exercise_2(Value, power, tanh):
    for n in (3, 2, -1):
        _check_op(Value, "power", lambda a, n=n: power(a, n), lambda a, n=n: a**n, [1.7])
    for x in (0.6, -1.2):
        _check_op(Value, "tanh", tanh, np.tanh, [x])


@exercise(
    "Make an empty list and an empty set inside `topological_order`, and define `visit` there too. "
    "Append a value after the loop over its parents, not before."
)
def exercise_3(Value, topological_order):
    _check_orders(Value, topological_order)


@exercise(
    "Set the root's `grad` first. Then go through `reversed(topological_order(root))`, and give "
    "each parent its share."
)
def exercise_4(Value):
    _check_earlier_stages(Value)
    require_pass(check_value(Value))


@exercise(
    "The parameters still hold the last step's gradients. Set each `grad` to 0 (a Value cannot add "
    "to None), and then: forward, backward, step."
)
def exercise_5(Value, train_step):
    _check_earlier_stages(Value)

    def loss(w, b):
        terms = [((w * x + b).tanh() - y) ** 2 for x, y in [(-1, -0.6), (0.5, 0.7), (2, 0.9)]]
        return terms[0] + terms[1] + terms[2]

    parameters = [Value(0.1), Value(-0.2)]
    for step in range(1, 21):
        before = tensor([p.data for p in parameters], dtype=np.float64, requires_grad=True)
        (gradient,) = grad(loss(*before), before)
        train_step(lambda: loss(*parameters), parameters, 0.05)
        after = [p.data for p in parameters]
        require(not close(after, before), "The parameters' `data` did not change.")
        require(not close(after, before + 0.05 * gradient), "That step goes uphill.")
        reason = f"Step {step} is not right" + (", though the first was." if step > 1 else ".")
        require(close(after, before - 0.05 * gradient), reason)


@exercise(
    "First walk the graph with a list of values still to see, and count each value's uses. Then "
    "start from the root again, count down, and take a value when its count reaches 0. Reverse "
    "the list at the end."
)
def exercise_6(Value, order):
    _check_orders(Value, order)
    try:
        _check_order(Value, order, [[]] + [[i] for i in range(10_000)])
    except RecursionError:
        require(False, "It is right for small graphs, but too many calls pile up on a long chain.")


def _check_earlier_stages(Value):
    """Try each part alone, so that the mark names the one that is wrong or unfinished."""
    exercise_1.check(Value, operator.mul)
    exercise_2.check(Value, operator.pow, Value.tanh)
    root = Value(2.0)
    root.backward()
    require(root.grad == 1, "`backward` must start by giving the root the gradient 1.")


def _check_op(Value, name, op, truth, inputs):
    """Compare what an op records with what the engine finds."""
    tensors = [tensor(x, requires_grad=True) for x in inputs]
    values = [Value(x) for x in inputs]
    out = op(*values)
    if out is ...:
        raise Unfinished(name)
    require(isinstance(out, Value), f"`{name}` should return a Value, not {out!r}.")
    require_close(out.data, truth(*tensors), f"The `data` that `{name}` gives")
    pairs = all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in out.parents)
    require(
        pairs and Counter(parent for parent, _ in out.parents) == Counter(values),
        f"`{name}` should record one pair (Value, local gradient) for each input that is a Value.",
    )
    expected = dict(zip(values, grad(truth(*tensors), tensors)))
    for parent, local in out.parents:
        require(not isinstance(local, Value), "A local gradient is a plain number: use `.data`.")
        require_close(local, expected[parent], f"A local gradient of `{name}`")


def _check_orders(Value, order):
    for graph in [
        [[]],
        [[], [0], [1]],
        [[], [0, 0]],
        [[], [0], [1], [2, 1]],
        [[], [0], [1], [1, 2]],
        [[], [], [0, 1], [2, 0], [3], [2, 4], [5, 3]],
    ]:
        _check_order(Value, order, graph)


def _check_order(Value, order, graph):
    """`graph` gives the positions of each value's parents. The last value is the root."""
    values = []
    for parents in graph:
        values.append(Value(1.0, [(values[i], 1.0) for i in parents]))
    got = order(values[-1])
    require(isinstance(got, Iterable), f"It should return a list, not {type(got).__name__}.")
    got = list(got)
    place = {value: position for position, value in enumerate(got)}
    require(len(place) == len(got), "A value that is used twice is listed twice.")
    require(place.keys() <= set(values), "The list holds something that is not in this graph.")
    require(len(got) == len(values), f"It lists {len(got)} of a graph's {len(values)} values.")
    require(got[-1] is values[-1], "The root should come last, after all that led to it.")
    require(
        all(place[parent] < place[value] for value in values for parent, _ in value.parents),
        "In a graph with a fork, a value comes before one of its parents.",
    )
