"""`draw_network`: run the model, read its layers off the graph, and paint them."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ...autograd import InputError, Recording, history
from ..descent import check_rate, descend
from ..drawing.drawing import Drawing, check_choice, check_count
from ..drawing.themes import THEMES
from ..either import is_tensor, known_node
from ..inputs import as_example, usual_loss
from ..names import name_nodes
from ..replay import replay
from ..running import run, to_draw, to_explain
from .layers import read_network
from .painting import Painter
from .stacking import no_stack


def draw_network(
    model: Any,
    x: Any = None,
    y: Any = None,
    *,
    loss: Callable[[Any, Any], Any] | None = None,
    lr: float | None = None,
    example: int = 0,
    theme: Literal["light", "dark"] = "light",
    legend: bool = True,
) -> Drawing:
    """Draw a stack of dense layers as neurons and edges, on a 16:9 slide. Nothing in it changes.

    Args:
        model: a module or a function, ours or PyTorch's. Or, with no `x`, a loss that has been
            computed already, from layers, from matrices or from scalars.
        x: one example, or a batch.
        y: the targets. With them, the picture has the loss, each δ and each weight's gradient.
        loss: a function of the outputs and `y`. By default, cross-entropy if `y` holds classes,
            and otherwise the mean squared error.
        lr: also show each weight and the loss after one step of gradient descent.
        example: which example of a batch the neurons show.
        theme: "light" or "dark".
        legend: whether a key stands under the picture.

    >>> model = cg.nn.MLP([2, 2, 2], activation="sigmoid")
    >>> cg.viz.draw_network(model, [0.05, 0.1], [0.01, 0.99], lr=0.5).svg.startswith("<svg")
    True
    """
    check_choice("theme", theme, list(THEMES))
    check_count("example", example, 0)
    if lr is not None:
        check_rate(lr, model)
    if callable(model) == (x is None) or (y is None and (loss or lr is not None)):
        raise InputError(
            "draw_network takes a model and its input, and for gradients its targets too, as in "
            "draw_network(model, x, y). Or pass it a loss alone."
        )

    def objective(x: Any, y: Any) -> Any:
        out = model(x)
        if not is_tensor(out):
            raise no_stack(f"it returns a {type(out).__name__}, and not one tensor")
        return out if y is None else ((loss or usual_loss)(out, y), out)

    inputs = ()
    if callable(model):
        inputs = x, y = as_example(model, x, y)
        results = run(objective, *inputs, constants=True).results
    else:
        to_draw([model])  # it refuses what is not a tensor
        results = [to_explain(model, (), None)[0]]
    root, given = results[0], known_node(x) if inputs else None
    if y is not None and (root.numel() != 1 or not root.requires_grad):
        raise InputError("the loss must be one number that depends on a weight with a gradient.")
    nodes = history(root.node)
    output = results[-1].node if inputs else None
    known = {given: "x"} if given else {}
    names = name_nodes(nodes, known | ({} if y is None else {root.node: "L"}))
    names.chosen -= {output, given}  # those are the names of whole layers

    gradients = descent = None
    with Recording(False), np.errstate(all="ignore"):
        if y is not None or (not inputs and root.numel() == 1):
            visits = replay(nodes, np.ones_like(root.array)[()], keep_shares=False)
            gradients = {v.node: v.gradient for v in visits if v.gradient is not None}
        if gradients and lr is not None:
            weights = {node: g for node, g in gradients.items() if node is not given}
            descent = descend(objective, inputs, weights, nodes, lr)
        network = read_network(
            nodes, names, gradients, descent, output=output, example=example or 0
        )
    return Painter(network, THEMES[theme], legend=legend).drawing()
