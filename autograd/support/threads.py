"""How many threads the arithmetic may use.

NumPy's matrix products run in a BLAS library, which has threads of its own. All else runs on one.
"""

from functools import cache
from numbers import Integral
from typing import Any

from .errors import InputError


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # only now, to keep `import chalkgrad` quick

    return ThreadpoolController().select(user_api="blas")


def get_num_threads() -> int:
    """How many threads a matrix product may use. It is 1 if NumPy's BLAS does not tell."""
    return max((library.num_threads for library in _blas().lib_controllers), default=1)


def set_num_threads(count: int, /) -> None:
    """Limit the threads of matrix products, for all NumPy code in this process."""
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"set_num_threads takes a whole number of 1 or more, not {count!r}.")
    for library in _blas().lib_controllers:
        # Newer threadpoolctl obeys only the first thread that set a limit, until it is released.
        release = getattr(library, "clear_controlling_thread", lambda force: None)
        release(force=True)
        library.set_num_threads(int(count))
        release(force=True)
