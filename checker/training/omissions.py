"""What a first step cannot show by its gradients: a sum never set back, a weight never stepped."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from ..tracing.memory import Gather, View
from ..tracing.source import Site
from ..tracing.tape import Node, Tape, ancestors, in_order, recorded
from .optimizers import UNCHANGED

BIAS = re.compile(r"b[a-z]?\d*(_\w+)?|\w*bias\w*", re.IGNORECASE)
WEIGHT = re.compile(
    r"w[a-z]{0,2}\d*(_\w+)?|syn\w*|\w*(weight|theta|kernel|filter)\w*", re.IGNORECASE
)
FIXED = re.compile("fix|froz|const|rand|reservoir|true", re.IGNORECASE)


class Sums:
    """Follows the sums that began at zero in the first step, to see how they begin in the next."""

    def __init__(self, first_step: set[Node]) -> None:
        self.first_step = first_step  # all that went into its updates
        self.stale: list[tuple[Node, Node]] = []  # a sum of the first step, and what adds to it
        self._fading: set[Node] = set()
        self._awaited = Counter(
            (node.site, k)
            for node in first_step
            for k, term in enumerate(_terms(node))
            if _is_zero(term) and not any(part.inputs for part in _origins(term))
        )

    @property
    def are_open(self) -> bool:
        """Whether some have yet to begin again."""
        return bool(self._awaited)

    def see(self, node: Node) -> None:
        """Look at a node of the second step."""
        for k, term in enumerate(_terms(node)):
            if (node.site, k) in self._awaited:
                old = [] if _is_zero(term) else [p for p in _origins(term) if p in self.first_step]
                if k == 1 and node.name != "add":  # a running mean, as in `v += rate * (g - v)`
                    self._fading.update(old)
                self.stale += [(part, node) for part in old if part not in self._fading]
                if old or _is_zero(term):
                    self._awaited -= Counter([(node.site, k)])


def _terms(node: Node) -> tuple[object, ...]:
    return node.arguments if node.name in ("add", "sub", "subtract") else ()


def _is_zero(term: object) -> bool:
    return not np.any(recorded(term))


def _origins(term: object) -> list[Node]:
    """The nodes that a term's entries were taken from as they are."""
    if not isinstance(term, Node):
        return []
    if isinstance(term.function, View | Gather):
        return [origin for part in term.inputs for origin in _origins(part)]
    return _origins(term.inputs[0]) if term.name == "getitem" else [term]


def never_stepped(
    tape: Tape, forward: set[Node], weights: Collection[Node], names: dict[Node, str], since: int
) -> tuple[str, Site] | None:
    """A parameter of the `forward` pass that is not among the `weights`, and where it is used.

    It is used on a line where the weights are, or is named and used as a weight or a bias is.
    A frozen first layer counts only if it runs again after the updates, which end at `since`.
    """
    live = tape.descendants(weights)

    def uncast(node: Node) -> Node:
        """Data and weights may well be converted by one line, which says nothing of either."""
        is_cast = node.name in UNCHANGED and len(node.inputs) == 1
        is_own = node in names or node in weights
        return uncast(_origins(node.inputs[0])[0]) if is_cast and not is_own else node

    uses = [
        (node, k, uncast(origin))
        for node in in_order(forward)
        if node.site and node.name not in UNCHANGED
        for k, part in enumerate(node.inputs)
        for origin in (_origins(part) if not isinstance(part.function, Gather) else [])
    ]
    places = {(node.site, k) for node, k, array in uses if array in weights and array.size > 1}
    inside = ancestors(node for node, _, array in uses if array in weights)
    start = min((node.index for node, _, array in uses if array in weights), default=0)
    repeated = {node.site for node in tape.nodes[since:]}
    for node, k, array in uses:
        name = names.get(array, "An array")
        if array in live or not node.site or FIXED.search(name):
            continue
        word = re.findall(r"[^\W\d]\w*", name)[-1].strip("_")
        is_in_the_model = node in live or (node in inside and node.site in repeated)
        is_bias = node.name == "add" and BIAS.fullmatch(word)
        is_product = node.name in ("dot", "matmul") or (node.name == "mul" and node in inside)
        is_weight = is_product and WEIGHT.fullmatch(word)
        # In an engine of one's own, the targets pass through the same lines as the weights.
        is_like_the_weights = (node.site, k) in places and array.size > 1 and array.index < start
        if is_like_the_weights or (is_in_the_model and (is_bias or is_weight)):
            return name, node.site
    return None
