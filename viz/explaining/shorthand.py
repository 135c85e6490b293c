"""Letters for a model's parameters: a formula reads better with W₁ than with `layers.0.weight`."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from ...autograd import Array, Node, shape_of
from ..formulas.text import text
from ..names import Names


def letters(names: Names, values: Mapping[Node, Array], keep: Collection[Node]) -> dict[Node, str]:
    """W and b for each layer, and γ and β for each normalisation, numbered in order of use.

    A parameter that the user has named, or that is in `keep`, gets none.
    """
    layers: dict[str, dict[str, Node]] = defaultdict(dict)
    for node in values:
        if node in names.owned and node.name is None and node not in keep:
            layer, _, role = names[node].rpartition(".")
            if role in ("weight", "bias"):
                layers[layer][role] = node

    def pair(roles: dict[str, Node]) -> str:
        scales = "weight" in roles and len(shape_of(values[roles["weight"]])) < 2
        return "γβ" if scales else "Wb"

    totals, seen, short = Counter(map(pair, layers.values())), Counter(), {}
    for roles in layers.values():
        kind = pair(roles)
        seen[kind] += 1
        for role, node in roles.items():
            letter = kind[role == "bias"]
            numbered = text.script(letter, str(seen[kind]), raised=False)
            short[node] = numbered if totals[kind] > 1 else letter
    taken = {unicodedata.normalize("NFKC", name) for name in names.values()}
    clash = any(unicodedata.normalize("NFKC", name) in taken for name in short.values())
    return {} if clash else short
