"""A graph told op by op: the forward pass, then the backward pass in topological order."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from ....autograd import Array, Node, shape_of
from ...formulas.expressions import Expression, Partial, Symbol, Word, call, sum_of
from ...formulas.parsing import forward_formula
from ...formulas.simplifying import tidy
from ...formulas.substitution import with_numbers
from ...replay import Visit
from ..step import Step
from ..story import Story
from ..wording import Equation, Sentence, if_it_fits, say, shape_check, shown
from . import remarks
from .chain_rule import ChainRule

MOST_TERMS = 6  # of a sum that is written out


def narrate(story: Story, visits: Mapping[Node, Visit]) -> list[Step]:
    """Every step, in order."""
    return [write() for write in unwritten_steps(story, visits)]


def unwritten_steps(story: Story, visits: Mapping[Node, Visit]) -> Iterator[Callable[[], Step]]:
    """For each step, a function that writes it. A page that follows a drag needs only one."""
    yield partial(given_step, story)
    first_use = {node.op: node for node in reversed(story.nodes)}
    for node in story.nodes:
        if node.op:
            yield partial(forward_step, story, node, introduce=node is first_use[node.op])
    yield partial(start_step, story)
    yield from _backward_steps(story, visits)
    yield partial(result_step, story, visits)


def given_step(story: Story) -> Step:
    """The values that the forward pass starts from."""
    leaves = story.leaves
    given = tuple(value_equation(story, node) for node in leaves)
    notes = (*_key(story, leaves), *_nameless(story, leaves))
    return Step("given", say("The inputs"), given, notes, nodes=tuple(leaves))


def result_step(story: Story, visits: Mapping[Node, Visit]) -> Step:
    """The gradients of the inputs."""
    found = [node for node in story.leaves if node in visits]
    gradients = tuple(gradient_equation(story, node, visits[node].gradient) for node in found)
    return Step("result", say("The gradients"), gradients, _key(story, found), nodes=tuple(found))


def _key(story: Story, nodes: Sequence[Node]) -> tuple[Sentence, ...]:
    """Which parameter each letter stands for."""
    lettered = [node for node in nodes if node in story.full_names]
    pairs = [x for node in lettered for x in (story.symbol(node), Word(story.full_names[node]))]
    return (say(", ".join(["{} is {}"] * len(lettered)) + ".", *pairs),) if lettered else ()


def _nameless(story: Story, leaves: Sequence[Node]) -> tuple[Sentence, ...]:
    """Why there are inputs that the program does not have, such as the result of `1 - y`."""
    unnamed = [node for node in leaves if node not in story.names.chosen]
    symbols = [story.symbol(node) for node in unnamed if not node.requires_grad]
    listed = ", ".join(["{}"] * len(symbols))
    note = say(f"Nameless, and given or computed without a gradient: {listed}.", *symbols)
    return (note,) if symbols else ()


def value_equation(story: Story, node: Node) -> Equation:
    """`w = 2`."""
    return Equation(story.symbol(node), ((_shown(story, node, story.values[node]),),))


def gradient_equation(story: Story, node: Node, gradient: Array) -> Equation:
    """`∂L/∂w = 0.5`."""
    return Equation(story.partial(node), ((_shown(story, node, gradient),),))


def _shown(story: Story, node: Node, array: Array) -> Expression:
    return shown(array, column=story.upright(node), brief=story.too_long)


def forward_step(story: Story, node: Node, *, introduce: bool = False) -> Step:
    """One op: its formula, the same with numbers, and its value."""
    out, formula, column = story.symbol(node), story.formula(node), story.upright(node)
    numbers = None if story.too_long else if_it_fits(with_numbers(formula, column=column))
    result = _shown(story, node, story.values[node])
    notes = remarks.on_op(node.op) if introduce else []
    if fused := story.opened.origins.get(node):
        whole = tidy(forward_formula(fused, _names_in_copy(story, fused)))
        notes.append(say("That completes {}.", call("==", out, whole)))
    if node in story.opened.left_closed:
        notes.append(say("This op stays closed: the graph has not kept its large inputs."))
    if node.plan is None:
        notes.append(say("This counts as a constant: no gradient flows back through it."))
    return Step(
        "forward",
        say("Compute {}", out),
        (Equation.of(out, [formula, numbers, result]),),
        tuple(notes),
        shape_check(formula, shape_of(story.values[node]), result),
        name=out.name,
        value=out.value,
        nodes=(node,),
        through=(node,),
    )


def start_step(story: Story) -> Step:
    """Where the backward pass begins."""
    root = story.root
    if story.seeded:
        note = say("The gradient that reaches {} is given.", story.symbol(root))
    else:
        note = say("{} changes exactly as fast as itself.", story.symbol(root))
    equations = (gradient_equation(story, root, story.seed),)
    facts = {"name": story.names[root], "gradient": story.seed, "nodes": (root,)}
    return Step("start", say("Start at the end"), equations, (note,), **facts)


def _backward_steps(story: Story, visits: Mapping[Node, Visit]) -> Iterator[Callable[[], Step]]:
    uses = Counter(v.node.parents[position] for v in visits.values() for position in v.shares)
    received: dict[Node, list[Partial]] = defaultdict(list)
    if visits[story.root].was_hooked:
        yield partial(hook_step, story, visits[story.root])
    for visit in visits.values():
        if not visit.shares:
            continue
        chain_rule = ChainRule(story, visit)
        for position, share in visit.shares.items():
            target = visit.node.parents[position]
            assert target
            shares, arrival = received[target], visits[target]
            if uses[target] == 1:
                found = story.partial(target, arrival.arrived)
                notes = remarks.on_missing_numbers(arrival)
            else:
                found = story.partial(target, share, share=len(shares) + 1)
                notes = [remarks.on_fork(story.symbol(target), len(shares) + 1, uses[target])]
            shares.append(found)
            yield partial(chain_rule.step, position, found, notes)
            if len(shares) == uses[target]:
                if len(shares) > 1:
                    yield partial(_sum_step, story, arrival, shares)
                if arrival.was_hooked:
                    yield partial(hook_step, story, arrival)


def _sum_step(story: Story, visit: Visit, shares: Sequence[Partial]) -> Step:
    node, column = visit.node, story.upright(visit.node)
    formula = sum_of(shares, most=MOST_TERMS)
    numbers = if_it_fits(with_numbers(formula, column=column))
    total = shown(visit.arrived, column=column)
    note = say(
        "{} affects {} along each of these paths, so their shares add up. "
        "That is why a backward pass writes {}.",
        *(story.symbol(node), Symbol(story.top), Word("grad += share")),
    )
    return Step(
        "sum",
        say("Add up the shares of {}", story.symbol(node)),
        (Equation.of(story.partial(node), [formula], [numbers, total]),),
        (note, *remarks.on_missing_numbers(visit)),
        name=story.names[node],
        gradient=visit.arrived,
        nodes=(node,),
    )


def hook_step(story: Story, visit: Visit) -> Step:
    """What a hook has made of the gradient."""
    node, gradient = visit.node, visit.gradient
    heading = say("A hook replaces the gradient of {}", story.symbol(node))
    equations = (gradient_equation(story, node, gradient),)
    return Step(
        "hook", heading, equations, name=story.names[node], gradient=gradient, nodes=(node,)
    )


def _names_in_copy(story: Story, fused: Node) -> dict[Node, str]:
    """The names that an opened op's inputs have in the opened graph."""
    twins = {x: story.opened.twins.get(x) or x for x in fused.parents if x}
    return {parent: story.names.get(twin, "…") for parent, twin in twins.items()}
