"""Find the weights by what happens to them: each gets something added that was computed from it.

Residual connections and the centring of data look the same. What tells training apart is the
backward pass: after `x @ W`, the gradient of `W` is made from `x` again.
"""

import ast
import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..subject import Array
from ..tracing.memory import Gather, View
from ..tracing.source import Site
from ..tracing.tape import Node, Tape, ancestors
from ..tracing.writing import assign

SIGNS = {"add": 1, "sub": -1, "subtract": -1}
PRODUCTS = ("mul", "multiply")
PATIENCE = 100_000  # nodes to wait for a backward pass, once something is updated again and again
BITS = 509  # for a quick test of whether one node can depend on another


@dataclass(eq=False)
class Update:
    """`node` is `kept * old + sign * change`, where `old` holds entries of `weight`."""

    node: Node
    weight: Node
    old: Node
    kept: float
    sign: int
    change: Node
    others: list[Node]  # further terms, as the momentum in `w + momentum - rate * g`

    @property
    def name(self) -> str:
        """What the statement calls the weight."""
        at = self.node.site and self.node.site.expression
        part = getattr(at, "target", None) or getattr(at, "left", None)
        while isinstance(part, ast.Subscript) and self.old.size < self.weight.size:
            part = part.value
        return ast.unparse(part) if part else "the weights"


@dataclass
class Step:
    """The updates of the first training step."""

    updates: list[Update]
    end: int  # the length of the tape when the next step began
    weights: list[Node] = field(init=False)

    def __post_init__(self) -> None:
        self.weights = list(dict.fromkeys(update.weight for update in self.updates))


class Watcher:
    """Looks at each node as it is recorded, and calls `on_step` when the second step begins."""

    def __init__(self, tape: Tape, on_step: Callable[[], None]) -> None:
        self.tape, self.on_step = tape, on_step
        self.step: Step | None = None
        self.home: dict[Node, Node] = {}  # for a view or a later version of an array, the array
        self.stepped: set[Node] = set()
        self._readers: dict[Node, dict[Site | None, Node]] = {}
        self._leaves: dict[Node, int] = {}
        self._updates: list[Update] = []
        self._sums: list[Update] = []  # like updates, but the change does not depend on the array
        self._tried: set[tuple[Node, Site | None]] = set()
        self._sites: set[Site | None] = set()  # of the updates
        self._trained: set[Node] = set()
        self._fallback: int | None = None
        tape.on_node = self._see

    def finish(self, is_cut_short: bool) -> Step | None:
        """The step, once the program has ended. It need not show a backward pass now."""
        self.tape.on_node = None
        if not self.step and not is_cut_short:
            self.step = self._first_step(len(self.tape.nodes), None, True)
        if not self.step and (self._fallback or not is_cut_short):
            self.step = self._first_step(self._fallback or len(self.tape.nodes), None, False)
        return self.step

    def positions(self, update: Update) -> Array:
        """Which entries of the weight an update is for."""
        by_node = {
            u.node: u.old for u in (*self._updates, *self._sums) if u.weight is update.weight
        }
        found = {
            update.weight: np.arange(update.weight.size, dtype=float).reshape(update.weight.shape)
        }

        def of(node: Node) -> Array:
            if node not in found:
                if node in by_node:
                    found[node] = of(by_node[node])
                elif node.is_float and node.function and node.index > update.weight.index:
                    found[node] = node.compute(of)
                else:
                    found[node] = node.value
            return found[node]

        return np.asarray(of(update.old)).astype(np.intp)

    def _see(self, node: Node) -> None:
        leaves = 0 if node.inputs else 1 << node.index % BITS
        for part in node.inputs:
            leaves |= self._leaves[part]
        self._leaves[node] = leaves
        if self._fallback and node.index == self._fallback + PATIENCE and not self.step:
            self.step = self._first_step(self._fallback, None, False)
            if self.step:
                self.on_step()
        if not node.inputs or self.step:
            return
        if isinstance(node.function, View | Gather) or node.function is assign:
            moved = next((part for part in node.inputs if part in self.stepped), None)
            if moved:
                self.stepped.add(node)
            if (
                moved
                or isinstance(node.function, View)
                or (
                    isinstance(node.function, Gather)
                    and len(node.inputs) == 1
                    and node.size < node.inputs[0].size
                )
            ):
                self.home[node] = self._home(moved or node.inputs[0])
            return
        if node.name in SIGNS and len(node.arguments) == 2 and self._see_sum(node):
            return
        for part in node.inputs:
            readers = self._readers.setdefault(home := self._home(part), {})
            if part not in self.stepped:
                readers.setdefault(node.site, node)
            elif node.site in readers and (home, node.site) not in self._tried:
                if self._is_going_back(node, home):
                    continue
                self._tried.add((home, node.site))
                self._fallback = self._fallback or node.index
                if step := self._first_step(node.index, node, True):
                    self.step = step
                    self.on_step()
                    return

    def _is_going_back(self, node: Node, weight: Node) -> bool:
        """Whether a stepped weight meets what was computed from it earlier, as a gradient was."""
        early = (p for p in node.inputs if self._home(p).index < self._updates[-1].node.index)
        return any(self._depends(part, weight) for part in early if part not in self.stepped)

    def _home(self, node: Node) -> Node:
        return self.home.get(node, node)

    def _uncast(self, node: Node) -> Node:
        """The `x` of `x.astype(float)`, unless that is itself an array that is trained."""
        node = self._home(node)
        is_cast = node.name == "astype" and node.inputs and node not in self._trained
        return self._uncast(node.inputs[0]) if is_cast else node

    def _unscaled(self, node: Node) -> Node:
        """The `x` of `-x` or `0.1 * x.T`."""
        node = self._uncast(node)
        arrays = [part for part in node.inputs if part.size > 1]
        is_scaled = node.name in ("neg", "truediv", *PRODUCTS) and len(arrays) == 1
        return self._unscaled(arrays[0]) if is_scaled else node

    def _see_sum(self, node: Node) -> bool:
        """Note a sum that may be an update, and say whether it was computed from the old value."""
        a, b = node.arguments
        is_either = SIGNS[node.name] > 0 and not _replaces_its_operand(node.site)
        for first, change in [(a, b), (b, a)] if is_either else [(a, b)]:
            if not (isinstance(first, Node) and isinstance(change, Node) and node.is_float):
                continue
            old, kept, others, weight = self._unwrap(first)
            readers = self._readers.get(weight, {})
            if (
                not readers
                or not 0.5 < kept <= 1
                or (
                    node.site in readers
                    and weight not in self.stepped
                    and self._reads_before_any_update(weight, node)
                )
            ):
                continue
            if not first.size == node.size == weight.size and not _replaces_its_operand(node.site):
                continue
            if _is_interpolation(first, change) and not _replaces_its_operand(node.site):
                continue
            update = Update(node, weight, old, kept, SIGNS[node.name], change, others)
            if old in self.stepped and not (
                _replaces_its_operand(node.site) or node.site in self._sites
            ):
                continue
            if old in self.stepped or self._depends(change, weight):
                self._sites.add(node.site)
                self._updates.append(update)
                self._trained.add(weight)
                self.home[node] = weight
                self.stepped.add(node)
                return True
            if first is a:
                self._sums.append(update)
        return False

    def _reads_before_any_update(self, weight: Node, node: Node) -> bool:
        """Whether this site read the array before, as a recurrent network adds its bias."""
        first = next(iter(self._readers[weight].values()))
        return first.site is node.site or not _replaces_its_operand(node.site)

    def _unwrap(self, node: Node) -> tuple[Node, float, list[Node], Node]:
        """Look through `0.99 * w`, `w[rows]` and `w + momentum`, for an array that was in use."""
        kept, others, old = 1.0, [], None
        while self._home(node) not in self._readers and node.inputs:
            parts = sorted(
                node.inputs, key=lambda part: (-part.size, self._home(part) not in self._readers)
            )
            if node.name in PRODUCTS and len(parts) == 2 and parts[1].size == 1:
                kept *= np.asarray(parts[1].value).item()
            elif node.name == "add" and len(parts) == 2 and node.inputs[0].size == node.size:
                parts = node.inputs
                others.append(parts[1])
            elif node.name == "getitem":
                old, parts = old or node, node.inputs
            else:
                break
            node = parts[0]
        return old or node, kept, others, self._home(node)

    def _depends(self, node: Node, weight: Node) -> bool:
        leaves, seen, stack = self._leaves[weight], set(), [node]
        while stack:
            if (node := stack.pop()) is weight:
                return True
            if (
                node.index > weight.index
                and self._leaves[node] & leaves == leaves
                and node not in seen
            ):
                seen.add(node)
                stack += node.inputs
        return False

    def _first_step(self, end: int, restart: Node | None, strict: bool) -> Step | None:
        """The updates before `end`, if they are training. `restart` must redo the forward pass."""
        updates = [update for update in self._updates if update.node.index < end]
        used = ancestors(update.change for update in updates)
        entries: dict[Node, Node | None] = {}  # for each trained array, its product with the input
        for update in updates:
            if update.weight not in entries and (update.node in used or not any(entries.values())):
                entries[update.weight] = self._product_that_is_undone(update)
        products = [entry for entry in entries.values() if entry]
        if strict and not products:
            return None
        start = min((entry.index for entry in products), default=0)
        whole = {u.weight for u in updates if u.kept == 1}
        again = {u.old for u in updates}

        def is_training(u: Update) -> bool:
            """What goes into another update is a part of the passes, or else was stepped too
            early.
            """
            if u.node not in used or (u.node in again and _replaces_its_operand(u.node.site)):
                return True
            return bool(entries.get(u.weight)) and (u.kept == 1 or u.weight not in whole)

        updates = [u for u in updates if u.node.index > start and is_training(u)]
        if products:  # a running mean of the time, say, is updated too, but not by the network
            trained = self.tape.descendants(weight for weight in entries if entries[weight])
            steps = [u for u in updates if not trained.isdisjoint([u.change, *u.others])]
            network = ancestors(update.node for update in steps)
            updates = [u for u in updates if u.weight in network]
        used = ancestors(update.change for update in updates)
        sites, homes = {u.node.site for u in updates}, {u.weight for u in updates}
        updates += [
            u
            for u in self._sums
            if start < u.node.index < end
            and u.node not in used
            and u.weight in used
            and u.weight not in homes
            and (u.node.site in sites or (u.weight.size > 1 and _replaces_its_operand(u.node.site)))
        ]
        computed = self.tape.descendants(
            n for u in updates for n in self._readers[u.weight].values()
        )
        updates = [u for u in updates if u.weight not in computed]
        if not updates:
            return None
        if restart:
            homes = {self._home(part) for part in restart.inputs if part in self.stepped}
            firsts = [self._first_use(u, used) for u in updates if u.weight in homes]
            if not any(first and first.site is restart.site for first in firsts):
                return None
        return Step(sorted(updates, key=lambda update: update.node.index), end)

    def _first_use(self, update: Update, used: set[Node]) -> Node | None:
        readers = self._readers[update.weight]
        sites = {
            node.site
            for node in used
            if node.site in readers
            and any(self._home(part) is update.weight for part in node.inputs)
        }
        return next((node for site, node in readers.items() if site in sites), None)

    def _product_that_is_undone(self, update: Update) -> Node | None:
        """The weight's product with some x, if x also reaches the update in another way."""
        later = {n for n in ancestors([update.change]) if n.index >= update.weight.index}
        uses = [
            n
            for n in later
            if n.site
            and n.name not in (*SIGNS, "astype")
            and update.weight in map(self._uncast, n.inputs)
        ]
        if not uses:
            return None
        product = min(uses, key=lambda node: node.index)
        partners = {
            self._unscaled(part)
            for part in product.inputs
            if part.size > 1 or update.weight.size == 1
        } - {update.weight}
        computed = self.tape.descendants([product]) & later
        for node in computed:
            # A helper of the program's own may do the matrix products of both passes.
            is_other = node.site is not product.site or (
                node.name in ("dot", "matmul")
                and self._trained.isdisjoint(map(self._uncast, node.inputs))
            )
            is_product = node.name not in SIGNS and node.site and is_other and node is not product
            if is_product and not partners.isdisjoint(map(self._unscaled, node.inputs)):
                return product
        return None


def _is_interpolation(low: Node, change: Node) -> bool:
    """Whether the sum is `low + (high - low) * t`, as when weights are drawn at random."""
    return change.name in PRODUCTS and any(
        SIGNS.get(span.name) == -1 and span.arguments[-1] is low for span in change.inputs
    )


@functools.lru_cache(maxsize=1024)
def _replaces_its_operand(site: Site | None) -> bool:
    """Whether the statement is `w += ...` or `w = w + ...`, with any number of terms."""
    match site and site.statement:
        case ast.AugAssign() as statement:
            return site is not None and site.expression is statement
        case ast.Assign(targets=[target], value=ast.BinOp(left=left) as value):
            while isinstance(left, ast.BinOp) and isinstance(left.op, ast.Add | ast.Sub):
                left = left.left
            return (
                site is not None
                and site.expression is value
                and ast.unparse(target) == ast.unparse(left)
            )
    return False
