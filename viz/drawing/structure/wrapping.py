"""A long chain wraps, as text does, so that it fills a 16:9 slide and need not shrink.

Graphviz has not run yet, so the sizes here are estimates, in points.
"""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import combinations, pairwise

from ....autograd import shape_of
from .picture import Card, Picture, Use
from .units import Unit

SLIDE = 960, 540
_MOST_STRIPS = 4
_LONGEST = 32  # units in a row
_MOST_CARRIED = 2  # values that go on from one strip to the next
_GAIN = 1.1  # a further strip must let the picture grow by this much


def wrapped(
    picture: Picture, direction: str, numbers: bool, room: tuple[float, float] = SLIDE
) -> Picture:
    """The picture in as many strips as let it be largest in the `room`."""
    places = _places(picture)
    length = max(places.values(), default=0)
    if length > _LONGEST:
        return picture
    long, wide = room if direction == "LR" else room[::-1]
    op = (145 if numbers else 130) if direction == "LR" else 75  # with the arrows in and out

    def size(card: Card) -> tuple[float, ...]:
        return _card_size(card, numbers)[:: 1 if direction == "LR" else -1]

    # Stage n is the cards that stand after the units at place n, or pass between them.
    along, across, carried = ([0.0] * (length + 1) for _ in range(3))
    for card in picture.cards:
        users = [places[use.unit] for use in card.uses] or [length + 1]
        first = places[card.maker] if card.maker else min(users) - 1
        along[first] = max(along[first], size(card)[0])
        across[first] += size(card)[1] + 13
        for stage in range(first + (not card.maker), max(users)):
            carried[stage] += 1 if stage == first else math.inf  # a skip connection is never cut

    def scale(cuts: tuple[int, ...]) -> float:
        ends = list(zip((0, *cuts), (*cuts, length)))
        longest = max(sum(along[a : b + 1]) + op * (b - a) for a, b in ends)
        thickness = sum(max(across[a:b] or [0]) for a, b in ends)
        fit = min(long / longest, wide / (thickness + 40))
        # Of cuts that fit alike, the best are even, and carry one value each.
        return fit * 0.85 ** sum(carried[cut] - 1 for cut in cuts) - 1e-6 * longest

    best: tuple[int, ...] = ()
    choices = [stage for stage in range(2, length - 1) if carried[stage] <= _MOST_CARRIED]
    for count in range(1, _MOST_STRIPS):
        apart = (x for x in combinations(choices, count) if all(b > a + 1 for a, b in pairwise(x)))
        cuts = max(apart, key=scale, default=best)
        if scale(best) < 1 and scale(cuts) > _GAIN * scale(best):
            best = cuts
    strips = {unit: sum(place > cut for cut in best) for unit, place in places.items()}
    return _cut(picture, strips) if best else picture


def _places(picture: Picture) -> dict[Unit, int]:
    """Each unit's place along the chain: as late as it can be, so next to what uses it."""
    places = dict.fromkeys(picture.units, max(picture.levels.values(), default=0))
    for unit in reversed(picture.units):
        for maker in filter(None, (arrow.card.maker for arrow in picture.arrows[unit])):
            places[maker] = min(places[maker], places[unit] - 1)
    return places


def _card_size(card: Card, numbers: bool) -> tuple[float, float]:
    if not card.nodes:
        return 30, 28
    if not (numbers and card.is_small):
        return 150, 32
    tables = 1 + card.nodes[0].requires_grad + card.shared
    if not (shape := shape_of(card.value)):
        return 105, 10 + 20 * tables
    return 20 + 52 * shape[-1], 20 + tables * (10 + 20 * card.value.size // shape[-1])


def _cut(picture: Picture, strips: dict[Unit, int]) -> Picture:
    """No arrow leaves its strip: a value that a later strip needs is drawn there again."""
    cards = []
    for card in picture.cards:
        uses: dict[int, list[Use]] = defaultdict(list)
        home = (
            strips[card.maker]
            if card.maker
            else min((strips[x.unit] for x in card.uses), default=0)
        )
        uses[home] = []
        for use in card.uses:
            uses[strips[use.unit]].append(use)
        for strip, found in uses.items():
            again = {} if strip == home else {"maker": None, "continued": True}
            shared = card.shared or (not card.maker and len(uses) > 1)
            cards.append(replace(card, uses=found, strip=strip, shared=shared, shares=[], **again))
    for unit, strip in strips.items():
        unit.strip = strip
    return Picture(picture.units, cards, picture.inside)
