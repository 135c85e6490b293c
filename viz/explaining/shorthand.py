"""Letters for a model's parameters: a formula reads better with W₁ than with `layers.0.weight`."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from ...autograd import Array, Node, shape_of
from ..names import Names
from ..numbers import SUBSCRIPTS

# Such as fc1.weight, in_proj_bias, or a recurrent layer's weight_ih_l0, whose "ih" is kept.
_PARAMETER = re.compile(
    r"(?P<layer>.*\.|.*proj_|)(?P<role>weight|bias)(?P<part>_(?:ih|hh|hr))?(?P<level>_l\d\w*)?"
)


def letters(names: Names, values: Mapping[Node, Array], keep: Collection[Node]) -> dict[Node, str]:
    """W and b for each layer, and γ and β for each normalisation, numbered in order of use.

    A parameter that the user has named, or that is in `keep`, gets none.
    """
    layers: dict[object, dict[tuple[str, str], Node]] = defaultdict(dict)
    for node in values:
        free = node in names.owned and node.name is None and node not in keep
        if free and (found := _PARAMETER.fullmatch(names[node])):
            layers[found["layer"], found["level"]][found["role"], found["part"] or ""] = node

    def pair(roles: dict[tuple[str, str], Node]) -> str:
        weight = roles.get(("weight", ""))
        scales = weight is not None and len(shape_of(values[weight])) < 2
        return "γβ" if scales else "Wb"

    totals, seen, short = Counter(map(pair, layers.values())), Counter(), {}
    for roles in layers.values():
        kind = pair(roles)
        seen[kind] += 1
        for (role, part), node in roles.items():
            letter = kind[role == "bias"] + part
            number = str(seen[kind]) if totals[kind] > 1 else ""
            short[node] = letter + (number if part else number.translate(SUBSCRIPTS))
    taken = {unicodedata.normalize("NFKC", name) for name in names.values()}
    clash = any(unicodedata.normalize("NFKC", name) in taken for name in short.values())
    return {} if clash else short
