"""Arrays inside lists, tuples and dicts."""

from collections.abc import Callable, Iterator
from typing import Any

Path = tuple[Any, ...]  # the keys and indices that lead to a leaf


def leaves(tree: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield all that is not itself a list, tuple or dict, each with the path that leads to it."""
    if isinstance(tree, dict | list | tuple):
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from leaves(branch, (*path, key))
    else:
        yield path, tree


def rebuild(tree: Any, replace: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """Return new containers of the same form, holding `replace(path, leaf)` for each leaf."""
    if isinstance(tree, dict):
        rebuilt = tree.copy()  # keeps a defaultdict's default
        for key, branch in tree.items():
            rebuilt[key] = rebuild(branch, replace, (*path, key))
        return rebuilt
    if isinstance(tree, list | tuple):
        branches = [rebuild(branch, replace, (*path, i)) for i, branch in enumerate(tree)]
        return getattr(type(tree), "_make", type(tree))(branches)  # _make: a named tuple
    return replace(path, tree)
