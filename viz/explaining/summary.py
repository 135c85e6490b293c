"""A graph too large to tell op by op, told module by module: what each computes, and how large a
gradient it passes back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

from ...autograd.graph import SMALL, Array, Node
from ...autograd.modes import Scope
from ..formulas.expressions import Word
from . import remarks
from .narration import forward_step, gradient_equation, start_step, value_equation
from .replay import replay
from .step import Step
from .story import Story
from .wording import Sentence, counted, say

MOST_PARTS = 24
MOST_LISTED = 6  # tensors in one step


@dataclass
class Part:
    """Ops that are told together: a module's, or those between the modules."""

    nodes: list[Node]
    title: Sentence
    key: object  # the same for each call of one module
    calls: int = 1


def summarise(story: Story) -> tuple[list[Step], dict[Node, Array]]:
    """The steps, and the gradients of the leaves, of the parts' inputs and of all that is small."""
    parts = _parts(story)
    part_of = {node: part for part in parts for node in part.nodes}
    last_reached: dict[Node, Part] = {}  # the part whose share completes a node's gradient
    for node in story.nodes:
        for parent in filter(None, node.parents):
            last_reached.setdefault(parent, part_of[node])
    finished: dict[int, list[Node]] = {id(part): [] for part in parts}
    gradients, from_grad = {}, set()
    for visit in replay(story.nodes, story.seed, keep_shares=False):
        node, part = visit.node, last_reached.get(visit.node)
        crosses = part is not None and part is not part_of.get(node)
        if part and crosses:
            finished[id(part)].append(node)
        if crosses or getattr(visit.gradient, "size", 0) <= SMALL:
            gradients[node] = visit.gradient
        if visit.from_grad:
            from_grad.add(node)

    leaves = [node for node in story.nodes if not node.op]
    inputs = [node for node in leaves if node not in story.names.owned][:MOST_LISTED]
    ops = counted(len(part_of), "op")
    notes = [say(f"With {ops}, this graph is told in parts. A higher {{}} tells each op.", _LIMIT)]
    if len(leaves) > len(inputs):
        notes.append(say(f"Not listed: {counted(len(leaves) - len(inputs), 'other tensor')}."))
    given = tuple(value_equation(story, node) for node in inputs)
    steps = [Step("given", say("The inputs"), given, tuple(notes), nodes=tuple(leaves))]
    steps += [_forward(story, part) for part in parts]
    steps.append(start_step(story))
    for part in reversed(parts):
        if nodes := finished[id(part)][::-1]:
            steps.append(_backward(story, part, nodes, gradients))
    if from_grad or any(gradient is None for gradient in gradients.values()):
        start = steps[len(parts) + 1]
        steps[len(parts) + 1] = replace(start, notes=(*start.notes, _AFTER_BACKWARD))
    return steps, gradients


_LIMIT = Word("limit=")
_AFTER_BACKWARD = (*remarks.NOT_COMPUTED, *say(
    " Some gradients below are read from {}, which adds up over backward passes.", Word(".grad")
))  # fmt: skip


def _forward(story: Story, part: Part) -> Step:
    last = part.nodes[-1]
    step = forward_step(story, last)
    if len(part.nodes) > 1:
        kinds = Counter(node.op.name for node in part.nodes)
        listed = [f"{count:,} {name}" for name, count in kinds.most_common(5)]
        census = ", ".join([*listed, *(["…"] if len(kinds) > 5 else [])])
        note = say(f"{counted(len(part.nodes), 'op')}: {{}}.", Word(census))
        step = replace(step, equations=(value_equation(story, last),), notes=(note,), shapes=None)
    nodes = tuple(part.nodes)
    return replace(step, heading=("Through ", *_title(part)), nodes=nodes, through=nodes)


def _backward(story: Story, part: Part, nodes: list[Node], gradients: dict[Node, Array]) -> Step:
    # First what is passed further back, then the parameters.
    listed = sorted(nodes, key=lambda node: node in story.names.owned)[:MOST_LISTED]
    rest = len(nodes) - len(listed)
    return Step(
        "backward",
        ("Back through ", *_title(part)),
        tuple(gradient_equation(story, node, gradients[node]) for node in listed),
        (say(f"Not listed: {counted(rest, 'other gradient')}."),) if rest else (),
        name=story.names[listed[0]],
        gradient=gradients[listed[0]],
        upstream=gradients.get(part.nodes[-1]),
        nodes=(*nodes, *part.nodes[:-1]),
        through=tuple(part.nodes),
    )


def _title(part: Part) -> Sentence:
    return part.title if part.calls == 1 else (*part.title, f", {part.calls:,} times")


def _parts(story: Story) -> list[Part]:
    """The finest division into modules that is short enough to read."""
    path_of = cache(_path)
    ops = [node for node in story.nodes if node.op]
    callers = {scope.parent for scope in story.names.scopes}
    best: list[Part] = []
    for depth in range(1, max(len(path_of(node.scope)) for node in ops) + 2):
        runs = groupby(ops, lambda node: path_of(node.scope)[:depth])  # noqa: B023
        parts = [
            _part(story, path, list(run), whole=len(path) == depth or not {*path[-1:]} & callers)
            for path, run in runs
        ]
        if len(parts) > MOST_PARTS:
            return best if len(best) > 3 else _shortened(_merged(parts))
        best = parts
    return best


def _path(scope: Scope | None) -> tuple[Scope, ...]:
    """The module calls that a node lies in, outermost first."""
    path = []
    while scope:
        path.append(scope)
        scope = scope.parent
    return tuple(reversed(path))


def _part(story: Story, path: Sequence[Scope], nodes: list[Node], *, whole: bool) -> Part:
    if not path:
        return Part(nodes, say("the ops outside any module"), None)
    scope = path[-1]
    name = story.names.scopes[scope]
    title = say("{}", Word(name if name == scope.label.lower() else f"{name} ({scope.label})"))
    return Part(nodes, title if whole else ("ops in ", *title), (name, whole))


def _merged(parts: list[Part]) -> list[Part]:
    """One part for all the calls of a module, as in a recurrent network."""
    merged: dict[object, Part] = {}
    for part in parts:
        if (first := merged.setdefault(part.key, part)) is not part:
            first.nodes += part.nodes
            first.calls += 1
    return sorted(merged.values(), key=lambda part: -part.nodes[-1].order)


def _shortened(parts: list[Part]) -> list[Part]:
    """The first parts and the last, with one for all those between."""
    if len(parts) <= MOST_PARTS:
        return parts
    ends = MOST_PARTS // 4
    middle = parts[ends:-ends]
    nodes = sorted((node for part in middle for node in part.nodes), key=lambda node: -node.order)
    between = Part(nodes, say(f"{counted(len(middle), 'more module')}"), None)
    return [*parts[:ends], between, *parts[-ends:]]
