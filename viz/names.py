"""A name for every node of a graph, found without any labelling.

In order of preference: a name that was given; a parameter's name in its module; the variable that
holds the tensor, or that it was stored in; its place in a list or an object; a letter and a number.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import count, groupby
from typing import Any

from ..autograd import Node, Scope, indexing, shape_of
from .bytecode import stored_names
from .either import is_module, known_node
from .numbers import SUBSCRIPTS
from .scopes import calls_of
from .variables import LIBRARIES, Variables


class Names(dict[Node, str]):
    """Each node's name. No two are the same."""

    def __init__(self) -> None:
        self.chosen: set[Node] = set()  # the nodes whose names are the user's, not made up
        self.owned: set[Node] = set()  # the modules' parameters and buffers
        self.scopes: dict[Scope, str] = {}  # each module call's name, such as "layer1.0"


def name_nodes(nodes: Iterable[Node], known: Mapping[Node, str] | None = None) -> Names:
    """Name `nodes`, which come oldest first. The names in `known` win over all others.

    A variable that held several of them in turn is numbered: h₀, h₁, h₂. Where the user has no
    name, an op's result is a v, a leaf with a gradient a p, a layer's input an x, and any other
    leaf a c. The last result is L or, if it is not a scalar, out.
    """
    nodes, names, variables = list(nodes), Names(), Variables()
    members = _name_modules(nodes, variables, names)
    # In `picture = draw(model, x)`, the variable is not for the model's result.
    made = [x for x in nodes if x.code and (x.code, x.offset) not in variables.unfinished]
    stored = _stored(made)
    in_use = Counter(stored.values())
    stems: dict[Node, str] = {}
    for node in nodes:
        stem = (known or {}).get(node) or node.name or members.get(node)
        stem = stem or _variable(node, stored.get(node), variables, in_use)
        if not stem and node.op is indexing.put and node.parents[0] in names.chosen:
            stem = stems[node.parents[0]]  # x[i] = ... makes a new x
        if stem:
            stems[node] = stem
            names.chosen.add(node)
    theirs = set(stems.values())
    fed = {x.parents[0] for x in nodes if x.scope and x.op and "x" in x.op.inputs[:1]}
    stems = {x: stems.get(x) or _letter(x, x is nodes[-1], x in fed, theirs) for x in nodes}
    names.owned = members.keys() & stems.keys()
    names.update(_number(stems, names.chosen))
    return names


def _variable(
    node: Node, stored: str | None, variables: Variables, in_use: Counter[str]
) -> str | None:
    """A function's own name for a result gives way to its caller's: `y = f(x)`."""
    live, path = variables.plain.get(node, []), variables.paths.get(node)
    if stored and path and not live and in_use[stored] > 1 and path.endswith(f".{stored}"):
        return path  # each neuron has a `self.b`
    if stored and (
        not live or stored in live or live[0] in in_use or node.code in variables.running
    ):
        return stored
    if stored and node.code and node.code.co_name == "<module>":  # an earlier cell of a notebook
        return stored
    return live[0] if live else path


def _letter(node: Node, last: bool, feeds_a_layer: bool, theirs: set[str]) -> str:
    """A stem for a nameless node, and if possible not one of the user's."""
    choices = (
        ["v", "u", "t"] if node.op else ["p", "q", "θ"] if node.requires_grad else ["c", "k", "m"]
    )
    if last and node.op:
        choices.insert(0, "out" if shape_of(node.values[-1]) else "L")
    if feeds_a_layer and not node.requires_grad:
        choices.insert(0, "x")
    return next((stem for stem in choices if stem not in theirs), choices[-1])


def _number(stems: dict[Node, str], chosen: set[Node]) -> dict[Node, str]:
    """Tell apart the nodes that share a stem. h₁ and h1 count as the same: formulas merge them."""
    sharing: dict[str, list[Node]] = defaultdict(list)
    for node, stem in stems.items():
        sharing[unicodedata.normalize("NFKC", stem)].append(node)
    names: dict[Node, str] = {}
    for stem, group in sharing.items():
        claims = [node for node in group if node in chosen] or group
        if len(claims) == 1 and (claims[0] in chosen or stem in ("L", "out")):
            names[claims[0]] = stems[claims[0]]
    taken = {unicodedata.normalize("NFKC", name) for name in names.values()}
    for stem, group in sharing.items():
        group = [node for node in group if node not in names]
        starts_from_leaf = len(group) > 1 and not group[0].op and group[1].op
        numbers = count(0 if starts_from_leaf else 1)
        for node in group:
            number = next(n for n in numbers if f"{stem}{n}" not in taken)
            taken.add(f"{stem}{number}")
            names[node] = stems[node] + str(number).translate(SUBSCRIPTS)
    return {node: names[node] for node in stems}


def _stored(made: list[Node]) -> dict[Node, str]:
    """The variable that each node was stored in, when it was made.

    One instruction, such as `y = model(x)`, may make many nodes. Only its results get the name.
    """
    names_at, call_of = cache(stored_names), cache(_library_call)
    last_in = {call_of(node.scope): node for node in made}
    stored: dict[Node, str] = {}
    for (code, offset, call), group in groupby(
        made, lambda node: (node.code, node.offset, call_of(node.scope))
    ):
        run, targets = list(group), list(names_at(code, offset))
        if not targets or (call and last_in[call] is not run[-1]):
            continue
        if len(targets) > 1:
            for _, one_call in groupby(run, lambda node: call_of(node.scope) or node.scope):
                stored |= _unpacked(list(one_call), targets)
        elif not call and all(node.op is run[0].op for node in run) and _is_chain(run):
            stored.update(dict.fromkeys(run, targets[0]))  # a loop of one line
        elif run[-1].op or len(run) == 1:  # several leaves: a module's constructor made them
            stored[run[-1]] = targets[0]
    return {node: name for node, name in stored.items() if name.strip("_")}


def _unpacked(run: list[Node], targets: list[str]) -> dict[Node, str]:
    """The names that a line such as `i, f, g, o = gates.chunk(4)` gives to its results."""
    used = {parent for node in run for parent in node.parents}
    results = [node for node in run if node not in used]
    if len(results) == len(targets):
        return dict(zip(results, targets))
    # Some are not in the graph, as the last c of `h, c = cell(...)` is not.
    rows = {node: _row(node, len(targets)) for node in results}
    return {node: targets[at] for node, at in rows.items() if at is not None}


def _row(node: Node, count: int) -> int | None:
    """Which row the node is, if it is one of a tensor that has `count` of them."""
    if node.op is not indexing.slice_ or shape_of(node.values[0])[:1] != (count,):
        return None
    index = node.options["index"]
    return index[0] if len(index) == 1 and type(index[0]) is int else None


def _is_chain(run: list[Node]) -> bool:
    return all(earlier in later.parents for earlier, later in zip(run, run[1:]))


def _library_call(scope: Scope | None) -> Scope | None:
    """The call of one of a library's own modules that the user's line started, if there is one."""
    call = None
    while scope and getattr(_forward_of(scope), "__module__", "").startswith(LIBRARIES):
        call, scope = scope, scope.parent
    return call


def _forward_of(scope: Scope) -> Any:
    return getattr(type(scope.module()), "forward", None)


def _name_modules(nodes: list[Node], variables: Variables, names: Names) -> dict[Node, str]:
    """Fill in `names.scopes`, and return the names of the modules' parameters and buffers."""
    scopes = dict.fromkeys(scope for chain in calls_of(nodes).values() for scope in chain)

    # The outermost modules: those in the user's variables, then those that were only called.
    present = set(nodes)
    candidates = dict(variables.modules)
    for scope in scopes:
        if is_module(module := scope.module()):
            candidates.setdefault(id(module), (scope.label.lower(), module))
    inner = {id(m) for _, top in candidates.values() for path, m in top.named_modules() if path}
    tops = [pair for key, pair in candidates.items() if key not in inner]
    owners = [top for _, top in tops if any(node in present for _, node in _tensors(top))]

    members: dict[Node, str] = {}
    paths: dict[int, str] = {}
    for name, top in tops:
        for path, module in top.named_modules():
            paths.setdefault(id(module), _joined(name, path, len(owners) > 1))
        for path, node in _tensors(top):
            members.setdefault(node, _joined(name, path, len(owners) > 1))
    for scope in scopes:
        names.scopes[scope] = paths.get(id(scope.module()), scope.label.lower())
    return _orphans(nodes) | members


def _joined(top: str, path: str, several: bool) -> str:
    """One model's name goes without saying, but in a formula 2.weight would read as a product."""
    if not path:
        return top
    return f"{top}.{path}" if several or path[0].isdigit() else path


def _tensors(module: Any) -> list[tuple[str, Node]]:
    tensors = [*module.named_parameters(), *module.named_buffers()]
    return [(path, node) for path, tensor in tensors if (node := known_node(tensor))]


def _orphans(nodes: list[Node]) -> dict[Node, str]:
    """The parameters of modules that no longer exist, under the names that their ops give them."""
    return {
        parent: role
        for node in nodes
        if node.op and node.scope and node.scope.module() is None
        for role, parent in zip(node.op.inputs, node.parents)
        if role in ("weight", "bias") and parent and not parent.op
    }
