"""A graph too large to tell op by op, told part by part: what each part computes, and how large a
gradient it passes back."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace

from ....autograd import SMALL, Array, Node
from ...formulas.expressions import Word
from ...formulas.parsing import spoken_name
from ...numbers import counted
from ...replay import replay
from ..step import Step
from ..story import Story
from ..wording import Sentence, not_listed, say
from . import remarks
from .narration import forward_step, gradient_equation, start_step, value_equation
from .parts import Part, divide

MOST_LISTED = 6  # tensors, or kinds of op, in one step


def summarise(story: Story) -> tuple[list[Step], dict[Node, Array]]:
    """The steps, and the gradients of the leaves, of the parts' inputs and of all that is small."""
    parts = divide([node for node in story.nodes if node.op], story.names)
    part_of = {node: index for index, part in enumerate(parts) for node in part.nodes}
    # The first part to use a node is the last to send it a share, and so completes its gradient.
    first_user: dict[Node, int] = {}
    for node, index in part_of.items():
        for parent in filter(None, node.parents):
            first_user.setdefault(parent, index)
    first_user = {node: index for node, index in first_user.items() if part_of.get(node) != index}

    completed: dict[int, list[Node]] = defaultdict(list)
    gradients: dict[Node, Array] = {}
    caveats: dict[Node, list[Sentence]] = {}
    for visit in replay(story.nodes, story.seed, keep_shares=False):
        node = visit.node
        if node in first_user:
            completed[first_user[node]].append(node)
            caveats[node] = remarks.on_missing_numbers(visit)
        if node in first_user or getattr(visit.gradient, "size", 0) <= SMALL:
            gradients[node] = visit.gradient

    steps = [_given(story), *(_forward(story, part) for part in parts), start_step(story)]
    said: set[Sentence] = set()
    for index in sorted(completed, reverse=True):
        completed[index].sort(key=lambda node: node.order)  # the walk comes to leaves last
        step = _backward(story, parts[index], completed[index], gradients)
        notes = dict.fromkeys(
            x for node in completed[index] for x in caveats[node] if x not in said
        )
        said.update(notes)
        steps.append(replace(step, notes=(*step.notes, *map(_from_here_on, notes))))
    return steps, gradients


def _from_here_on(note: Sentence) -> Sentence:
    return ("From here on: ", *note)


def _given(story: Story) -> Step:
    leaves = story.leaves
    listed = sorted(leaves, key=lambda node: node not in story.names.chosen)
    listed = [node for node in listed if node not in story.names.owned][:MOST_LISTED]
    ops = counted(sum(1 for node in story.nodes if node.op), "op")
    note = say(
        f"With {ops}, this graph is told in parts. {{}} tells each op.",
        Word(f"limit={story.length}"),
    )
    equations = tuple(value_equation(story, node) for node in listed)
    notes = (*not_listed(len(leaves) - len(listed), "other tensor"), note)
    return Step("given", say("The inputs"), equations, notes, nodes=tuple(leaves))


def _forward(story: Story, part: Part) -> Step:
    last, nodes = part.nodes[-1], tuple(part.nodes)
    step = replace(forward_step(story, last), heading=("Through ", *part.title), shapes=None)
    if len(nodes) > 1:
        kinds = Counter(node.op for node in nodes).most_common()
        census = ", ".join(f"{count:,} {{}}" for _, count in kinds[:MOST_LISTED])
        others = " and others" if len(kinds) > MOST_LISTED else ""
        words = [Word(spoken_name(op)) for op, _ in kinds[:MOST_LISTED]]
        note = say(f"{counted(len(nodes), 'op')}: {census}{others}.", *words)
        step = replace(step, equations=(value_equation(story, last),), notes=(note,))
    return replace(step, nodes=nodes, through=nodes)


def _backward(story: Story, part: Part, nodes: list[Node], gradients: dict[Node, Array]) -> Step:
    """First the gradients that are passed further back, then those of the leaves."""
    listed = sorted(nodes, key=lambda node: (not node.op, -node.order))[:MOST_LISTED]
    return Step(
        "backward",
        ("Back through ", *part.title),
        tuple(gradient_equation(story, node, gradients[node]) for node in listed),
        not_listed(len(nodes) - len(listed), "other gradient"),
        name=story.names[listed[0]],
        gradient=gradients[listed[0]],
        upstream=gradients.get(part.nodes[-1]),
        nodes=(*nodes, *part.nodes[:-1]),
        through=tuple(part.nodes),
    )
