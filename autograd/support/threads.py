"""Sharing large products and convolutions among threads.

NumPy's BLAS has threads of its own, but they wait for each other by spinning. Beside one busy
process they are two or three times slower than a single thread. So while chalkgrad computes, BLAS
is held to one thread, and the work is shared by threads that sleep when they have none. NumPy lets
go of Python's lock while it computes.
"""

import os
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import cache, partial
from numbers import Integral
from threading import Lock
from typing import Any, TypeVar

from .errors import InputError

Piece = TypeVar("Piece")

BLAS_THREADS_FROM = 2**18  # BLAS leaves a product of fewer multiplications to one thread
PIECE = 2**23  # a piece of work has at least this many, or waking a thread would cost more


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # only now, to keep `import chalkgrad` quick

    return ThreadpoolController().select(user_api="blas")


def get_num_threads() -> int:
    """How many threads the arithmetic may use: as many as NumPy's BLAS has, else 1."""
    if one_blas_thread.holders:
        return one_blas_thread.threads
    return max([library.num_threads for library in _blas().lib_controllers], default=1)


def set_num_threads(count: int, /) -> None:
    """Limit the threads of products and convolutions, also for other NumPy code in this process."""
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"set_num_threads takes a whole number of 1 or more, not {count!r}.")
    one_blas_thread.threads = int(count)
    if not one_blas_thread.holders:
        _set_blas_threads(int(count))


def _set_blas_threads(count: int) -> None:
    for library in _blas().lib_controllers:
        # Newer threadpoolctl obeys only the first thread that set a limit, until it is released.
        release = getattr(library, "clear_controlling_thread", lambda force: None)
        release(force=True)
        library.set_num_threads(count)
        release(force=True)


class _OneBlasThread:
    """Holds BLAS to one thread inside a `with` block. Blocks may nest, and overlap in time."""

    def __init__(self) -> None:
        self.lock, self.holders = Lock(), 0
        self.threads = 0  # how many BLAS had before; 0 until a product has been large enough

    def __enter__(self) -> None:
        with self.lock:
            self.threads = get_num_threads()
            if not self.holders and self.threads > 1:
                _set_blas_threads(1)
            self.holders += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders and self.threads > 1:
                _set_blas_threads(self.threads)


one_blas_thread = _OneBlasThread()


def with_vector(a: Any, b: Any) -> Any:
    """A matrix times a vector, or the reverse. BLAS would share a large one, and its threads would
    then spin on the cores that the next convolution needs."""
    if a.size + b.size < BLAS_THREADS_FROM:
        return a.dot(b)
    with one_blas_thread:
        return a.dot(b)


def cut(length: int, multiplications: int, most: int | None = None) -> list[slice]:
    """`range(length)` in as many pieces as the work is worth: at `most`, or one for each thread."""
    count = min(multiplications // PIECE, length)
    count = max(min(count, most or get_num_threads()), 1) if count > 1 else 1
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


def in_parallel(work: Callable[[Piece], Any], pieces: Sequence[Piece]) -> list[Any]:
    """`[work(piece) for piece in pieces]`. Each thread takes the next piece when it is free."""
    places: list[Any] = [partial(work, piece) for piece in pieces]  # each task, then its result
    waiting = iter(range(len(places)))

    def take_pieces() -> None:
        for i in waiting:
            places[i] = places[i]()

    with one_blas_thread:
        others = range(min(one_blas_thread.threads, len(pieces)) - 1)
        # The context carries np.errstate to the other threads.
        helpers = [_pool().submit(copy_context().run, take_pieces) for _ in others]
        try:
            take_pieces()
        finally:
            for helper in helpers:
                if not helper.cancel():  # one that has not begun is not waited for
                    helper.result()
    results = places.copy()
    places.clear()  # a cancelled helper lingers in the pool's queue, and must hold no arrays
    return results


@cache
def _pool() -> Any:
    from concurrent.futures import ThreadPoolExecutor

    if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
        os.register_at_fork(after_in_child=_pool.cache_clear)
    return ThreadPoolExecutor(thread_name_prefix="chalkgrad")
