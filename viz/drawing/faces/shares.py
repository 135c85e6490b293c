"""A parameter that is used several times gets a share of its gradient from each use."""

from collections import defaultdict

import numpy as np

from ....autograd import Array, Node, Recording, fit
from ...replay import share_of
from ..structure.picture import Card, Picture, Use, group_by_unit
from ..style import Style

_MOST_USES = 200  # the rule of each is run again
_MOST_ON_A_CARD = 4


def add_shares(picture: Picture, style: Style) -> None:
    """Fill in the cards' `shares`, where they add up to the gradient that is shown."""
    if not style.values or style.blanks or style.forward_only:
        return
    copies: dict[Node, list[Card]] = defaultdict(list)
    for card in [*picture.cards, *(card for found in picture.inside.values() for card in found)]:
        if card.kind == "parameter" and card.is_small:
            copies[card.nodes[0]].append(card)
    for node, cards in copies.items():
        groups = [(card, uses) for card in cards for uses in group_by_unit(card.uses).values()]
        total = style.gradient(node)
        if total is None or len(groups) < 2 or sum(len(x.uses) for x in cards) > _MOST_USES:
            continue
        try:
            with Recording(False), np.errstate(all="ignore"):
                shares = [sum(_share(use, style) for use in uses) for _, uses in groups]
                # `.grad` may hold the gradients of earlier losses too.
                add_up = np.all(abs(sum(shares) - total) <= 1e-4 * sum(map(abs, shares)))
        except Exception:  # a gradient was not kept, or a student's own rule is broken
            continue
        for (card, uses), share in zip(groups, shares):
            if add_up and len(group_by_unit(card.uses)) <= _MOST_ON_A_CARD:
                card.shares.append((uses, share))


def _share(use: Use, style: Style) -> Array:
    node, upstream = use.node, style.gradient(use.node)
    return fit(share_of(node, use.position, upstream), use.value, node, upstream)
