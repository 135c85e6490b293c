"""One backward step: upstream gradient times local gradient, in symbols and then in numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ....autograd import Array, Patch, chain_rule, dense, shape_of
from ...formulas.expressions import Expression, Partial, call, is_scalar, parts, setting
from ...formulas.marking import is_sign, product, unlabelled, with_marks
from ...formulas.parsing import literal
from ...formulas.rules import Rule, backward_formulas, summed_axes
from ...formulas.substitution import with_numbers, written_out
from ...replay import Visit, runnable
from ..step import Step
from ..story import Story, shown_parents
from ..wording import Equation, Sentence, if_it_fits, say, shape_check, shown
from . import remarks


class ChainRule:
    """The chain rule at one op. It gives a step for each input."""

    def __init__(self, story: Story, visit: Visit) -> None:
        self.story, self.node = story, visit.node
        self.upstream = story.partial(visit.node, visit.gradient)

    @cached_property
    def rules(self) -> dict[int, Rule]:
        """The formula of each input's share."""
        return backward_formulas(self.node, self.story.names, self.upstream)

    def step(self, position: int, found: Partial, more_notes: Sequence[Sentence]) -> Step:
        """The step that finds `found`: the share that the op sends to one of its inputs."""
        story, node, rule = self.story, self.node, self.rules.get(position)
        target = node.parents[position]
        assert target and found.shape is not None
        local = self._passed.get(position) if rule and rule.local else None
        # The rule's own result has the shape that the input was broadcast to.
        stretched = rule.shape if rule else shape_of(self._unsummed.get(position, found))
        axes = summed_axes(found.shape, stretched)

        alone = shown_parents(node).count(target) == 1
        symbols = self._symbols(rule, found, alone=alone, summed=bool(axes))
        column = story.upright(target) and len(stretched) < 2
        numbers = self._numbers(rule, symbols[-1], local, column, bool(axes)) if rule else []
        if axes:
            if (unsummed := self._unsummed.get(position)) is not None:
                numbers.append(with_numbers(written_out(unsummed)))
            symbols = [summed(x, axes, stretched) for x in symbols]
            numbers = [x and summed(x, axes, stretched) for x in numbers]
        result = shown(found.value, column=story.upright(target))

        heading = say("Back through {}, to {}", story.definition(node), story.symbol(target))
        if not alone:
            heading += (f" as input {position + 1}",)
        notes = [
            *remarks.on_rule(node, rule, summed=bool(axes)),
            *remarks.on_blocking(node, rule, lambda: self._passed.get(position)),
            *remarks.on_broadcast(story.symbol(target), rule, stretched, axes),
            *remarks.on_overflow(self.upstream.value, found.value),
            *more_notes,
        ]
        return Step(
            "backward",
            heading,
            (Equation.of(found, symbols, [*map(if_it_fits, numbers), result]),),
            tuple(notes),
            shape_check(symbols[-1] if rule else found, found.shape, result),
            name=found.bottom,
            gradient=found.value,
            upstream=self.upstream.value,
            local=local,
            nodes=(target,),
            through=(node,),
            position=position,
            complete=found.share is None,
        )

    def _symbols(
        self, rule: Rule | None, found: Partial, *, alone: bool, summed: bool
    ) -> list[Expression]:
        """The chain rule in general, if that helps, and then this op's rule."""
        local = Partial(self.upstream.bottom, found.bottom, shape=())
        general = product(replace(self.upstream, shape=()), local, labelled=True)
        if rule is None:
            return [general]
        # ∂z/∂x is a plain number between scalars, or if it is ±1 for every entry. At the last op
        # it goes unsaid: ∂L/∂x = ∂L/∂L · ∂L/∂x would go round in a circle.
        unit, last = is_sign(rule.local), self.upstream.top == self.upstream.bottom
        plain = rule.shape == self.upstream.shape == () or (unit and not summed)
        stated = plain and alone and not last
        if rule.local and (not unit or last):
            formula = product(self._lined_up(rule), rule.local, labelled=not stated)
        else:
            formula = with_marks(rule.formula, self.upstream, labelled=not stated)
        return [general, formula] if stated else [formula]

    def _numbers(
        self, rule: Rule, formula: Expression, local: Array, column: bool, summed: bool
    ) -> list[Expression | None]:
        """The formula with numbers, and again with the local gradient worked out."""
        sides = [unlabelled(formula)]
        if rule.local and is_sign(rule.local):
            sides = sides if summed else [product(self._lined_up(rule), rule.local)]
        elif rule.local and local is not None:
            one_number = is_scalar(rule.local) and np.size(local)
            factor = written_out(np.ravel(local)[0] if one_number else local, column=column)
            sides.append(product(self._lined_up(rule), factor))
        return [with_numbers(side, column=column) for side in sides]

    def _lined_up(self, rule: Rule) -> Expression:
        """The upstream gradient as the rule uses it: perhaps as a column, for broadcasting."""
        return next((x for x in parts(rule.formula) if x == self.upstream), self.upstream)

    @cached_property
    def _unsummed(self) -> dict[int, Array]:
        """What each rule gives, before the engine sums a broadcast away."""
        return self._run(self.upstream.value)

    @cached_property
    def _passed(self) -> dict[int, Array]:
        """What each rule makes of all ones: for a product entry by entry, the local gradient."""
        out = self.node.values[-1]
        return self._run(np.ones(out.shape, out.dtype)[()])

    def _run(self, upstream: Array) -> dict[int, Array]:
        if upstream is None or not (plan := runnable(self.node)):
            return {}
        shares = chain_rule(self.node, upstream, plan)
        return {
            at: np.asarray(dense(x))[()] for at, x in shares.items() if not isinstance(x, Patch)
        }


def summed(formula: Expression, axes: tuple[int, ...], shape: tuple[int, ...]) -> Expression:
    """A rule's formula, summed along the axes of a broadcast."""
    if len(axes) == sum(size != 1 for size in shape):
        return call("sum", formula)
    return call("sum", formula, setting("axis", literal(axes[0] if len(axes) == 1 else axes)))
