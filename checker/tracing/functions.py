"""Exchange the code of the user's live functions for a while: rewritten, edited, or both."""

import functools
import linecache
import sysconfig
import types
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from .rewriting import rewritten
from .source import Source, read_source

OURS = Path(__file__).resolve().parents[2]
LIBRARIES = {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")}
LIBRARIES.add(Path(types.__file__).resolve().parent)  # in a browser, a zip file holds the stdlib


@functools.cache
def is_users(file: str) -> bool:
    """Whether code from this file is the user's own, and not a library's."""
    if file.startswith("<"):
        return not file.startswith("<frozen")
    path = Path(file).resolve()
    if {"site-packages", "dist-packages"} & set(path.parts):
        return False
    # In a clone, users keep their files, and often their environment, beside our folders.
    return not any(map(path.is_relative_to, LIBRARIES)) and not any(
        (folder / "__init__.py").exists()
        for folder in path.parents
        if folder.parent == OURS and folder.name != "tutorials"
    )


class Exchange:
    """Inside the `with` block, the functions given to `take` run other code."""

    def __init__(self, edited: Mapping[str, str], with_hooks: bool = True) -> None:
        self.edited, self.with_hooks = edited, with_hooks  # `edited` has new text, by file
        self.unreadable: list[str] = []  # the names of functions that have no source
        self._seen: dict[Any, types.CodeType | None] = {}
        self._finished: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for function, code in self._seen.items():
            if code:
                function.__code__ = code

    @property
    def functions(self) -> list[types.FunctionType]:
        """Those whose code was exchanged."""
        return [function for function, code in self._seen.items() if code]

    def script(self, source: Source) -> types.CodeType:
        """The code for a whole script. The functions that it defines need no exchange."""
        self._finished.add(source.file)
        return rewritten(read_source(source.file, self.edited.get(source.file, source.text)))

    def take(self, thing: Any) -> bool:
        """Exchange the code of a function, or of an object's methods. Say if it is the user's."""
        if isinstance(thing, types.MethodType):
            self.take(thing.__self__)
            return self.take(thing.__func__)
        if isinstance(thing, functools.partial):
            return self.take(thing.func)
        if isinstance(thing, types.FunctionType):
            return self._take_function(thing)
        kind = thing if isinstance(thing, type) else type(thing)
        if kind not in self._seen:
            self._seen[kind] = None
            for member in (m for base in kind.__mro__[:-1] for m in vars(base).values()):
                member = getattr(member, "fget", None) if isinstance(member, property) else member
                member = (
                    member.__func__ if isinstance(member, staticmethod | classmethod) else member
                )
                if isinstance(member, types.FunctionType) and self._take_function(member):
                    self._seen[kind, "is the user's"] = None
        return (kind, "is the user's") in self._seen

    def _take_function(self, function: types.FunctionType) -> bool:
        old = function.__code__
        if not is_users(old.co_filename):
            return hasattr(function, "__wrapped__") and self.take(function.__dict__["__wrapped__"])
        if _is_generated(function):
            return True
        if function not in self._seen and old.co_filename not in self._finished:
            self._seen[function] = None
            if new := self._counterpart(old, function.__globals__):
                self._seen[function], function.__code__ = old, new
            elif not any(type(c).__name__ == "Hooks" for c in old.co_consts):
                self.unreadable.append(function.__qualname__)
        return True

    def _counterpart(self, old: types.CodeType, namespace: dict[str, Any]) -> types.CodeType | None:
        """The new code for `old`, if the source at hand is still what `old` was compiled from."""
        file = old.co_filename
        try:
            source = read_source(file, "".join(linecache.getlines(file, namespace)))
            wanted = read_source(file, self.edited.get(file, source.text))
            whole = rewritten(wanted) if self.with_hooks else plain(wanted)
            twins = list(_like(old, plain(source)))
        except SyntaxError:
            return None
        for twin, new in zip(twins, _like(old, whole)):
            if _fingerprint(twin) == _fingerprint(old) and new.co_freevars == old.co_freevars:
                return new
        return None


def _is_generated(function: types.FunctionType) -> bool:
    """Python writes the methods of a dataclass or a named tuple. They do no arithmetic."""
    is_of_a_tuple = str(function.__globals__.get("__name__")).startswith("namedtuple_")
    return is_of_a_tuple or function.__code__.co_qualname.startswith("__create_fn__.")


@functools.lru_cache(maxsize=64)
def plain(source: Source) -> types.CodeType:
    """Compile `source` as it is."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(source.tree, source.file, "exec", dont_inherit=True)


def _like(code: types.CodeType, inside: types.CodeType) -> Iterator[types.CodeType]:
    """The functions that have the name and the first line of `code`. Lambdas may share both."""
    for inner in inside.co_consts:
        if isinstance(inner, types.CodeType):
            if (inner.co_name, inner.co_firstlineno) == (code.co_name, code.co_firstlineno):
                yield inner
            yield from _like(code, inner)


def _fingerprint(code: types.CodeType) -> tuple[Any, ...]:
    numbers = {c for c in code.co_consts if isinstance(c, int | float)}
    columns = max((end or 0, column or 0) for _, end, _, column in code.co_positions())
    return code.co_varnames, set(code.co_names), numbers, columns
