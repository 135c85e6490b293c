"""What a lecturer would point out about a backward step. Each remark is read off the step's
formula and numbers, so it is made for a user's op as for ours."""

from __future__ import annotations

import numpy as np

from ...autograd.graph import Array, Node
from ..formulas.expressions import ONE, ZERO, Symbol, Word, has_head, is_mask, parts
from ..formulas.rules import Rule
from ..numbers import format_shape
from .replay import Visit
from .story import Story
from .wording import Sentence, say


def top_of(story: Story) -> Symbol:
    """What all the gradients are gradients of."""
    return Symbol(story.top)


def on_rule(node: Node, rule: Rule | None, *, first: bool) -> list[Sentence]:
    """What kind of rule this is, where its formula does not say it all."""
    if rule is None:
        hint = " Open the op to see its steps." if node.op.fused else ""
        return [say(f"The rule of {{}} has no short formula.{hint}", Word(node.op.name))]
    if rule.formula == ZERO:
        return [say("The local gradient is 0: this op is flat here, and nothing gets through.")]
    if has_head(rule.formula, "scatter"):
        return [
            say("Each entry's gradient goes back to where the entry came from. The rest get 0.")
        ]
    if first:
        return [say("The upstream gradient is 1, so the local gradient is all that is left.")]
    if rule.local == ONE:
        return [say("The local gradient is 1, so the upstream gradient passes through unchanged.")]
    return []


def on_blocking(node: Node, rule: Rule | None, passed: Array) -> list[Sentence]:
    """Where an op that chooses lets no gradient through. `passed` is its answer to all ones."""
    name = node.op.name
    chooses = rule and rule.local and any(map(is_mask, parts(rule.local)))
    largest, smallest = ("max" in name and "softmax" not in name), name.endswith(("min", "minimum"))
    if passed is None or not (chooses or largest):
        return []
    blocked, entries = int(np.sum(passed == 0)), np.size(passed)
    if not blocked:
        return []
    where = f" at {blocked:,} of {entries:,} entries" if entries > 1 else ""
    if name == "relu":
        return [say(f"ReLU blocks the gradient{where}: its input was not positive there.")]
    if largest or smallest:
        kind, winner = ("max", "largest") if largest else ("min", "smallest")
        return [say(f"The {kind} blocks the gradient{where}: only the {winner} value gets any.")]
    template = f"{{}} blocks the gradient{where}: the input had no effect there."
    return [say(template, Word(name))]


def on_broadcast(x: Symbol, stretched: tuple[int, ...], axes: tuple[int, ...]) -> list[Sentence]:
    """That a broadcast is summed away."""
    if not axes:
        return []
    origin = f"from {format_shape(x.shape)}" if x.shape else "from one number"
    along = f"axis {axes[0]}" if len(axes) == 1 else f"axes {', '.join(map(str, axes))}"
    template = (
        f"{{}} was broadcast {origin} to {format_shape(stretched)}, so the gradients of its "
        f"copies are summed over {along}."
    )
    return [say(template, x)]


def on_fork(x: Symbol, share: int, uses: int) -> Sentence:
    """That this step finds only a part of a gradient."""
    times = "twice" if uses == 2 else f"{uses} times"
    return say(f"{{}} is used {times}, so this is share {share} of {uses} of its gradient.", x)


def on_overflow(upstream: Array, share: Array) -> list[Sentence]:
    """That the gradient stops being a number in this step."""
    if upstream is None or share is None or not np.isfinite(upstream).all():
        return []
    if np.isfinite(share).all():
        return []
    return [say("The gradient stops being finite here: the local gradient is not, or too large.")]


def on_missing_numbers(visit: Visit) -> list[Sentence]:
    """Where a gradient comes from that could not be computed again."""
    if visit.from_grad:
        return [READ_FROM_GRAD]
    return [NOT_COMPUTED] if visit.arrived is None else []


READ_FROM_GRAD = say(
    "Read from {}, which adds up over backward passes: {} has freed the arrays to compute it from.",
    *(Word(".grad"), Word("backward()")),
)
NOT_COMPUTED = say(
    "{} has freed the large arrays. To see all the numbers, explain before it.", Word("backward()")
)
