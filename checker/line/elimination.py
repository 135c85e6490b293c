"""The line by elimination, for a backward pass whose forward pass is taken to be right.

The search cannot tell a gradient from a multiple of it, or from a share of it. But a statement is
cleared if it gives exactly a true gradient, or serves one that is right. Often only one is left.
"""

from ..tracing.source import Site
from ..tracing.tape import ancestors, in_order
from .failure import Claim, Failure
from .search import Blame
from .trail import Trail


def only_line_left(failure: Failure) -> Blame | None:
    """The one statement that every wrong gradient depends on and nothing clears, or None."""
    trail = Trail(failure)
    suspects = [_suspects(trail, claim) for claim in trail.wrong]
    if not suspects:
        return None
    common = [site for key, site in suspects[0].items() if all(key in s for s in suspects)]
    if len(common) != 1:
        return None
    cause = "Every wrong gradient goes through this line, and no other line explains them all."
    return Blame(common[0].source.line(common[0].statement), cause)


def _suspects(trail: Trail, claim: Claim) -> dict[object, Site]:
    """The statements that a wrong gradient has gone through since it was last exactly right."""
    backward = (trail.behind & trail.failure.live) - trail.forward - trail.cleared
    unproven = {node for node in backward if node in claim.nodes or not trail.is_exact(node)}
    nodes = in_order(ancestors(claim.nodes, unproven))
    return {node.site.statement: node.site for node in nodes if node.site}
