"""Where the marking happens: on this machine's threads, or on a Dask cluster."""

import contextlib
import functools
import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

from ...autograd import ChalkgradError
from ..assignment.loading import AssignmentFile
from ..results import Result
from ..sandbox.processes import Sandbox
from ..submissions.reading import Submission
from .marker import REFERENCE_LOCK, Marker


@dataclass(frozen=True)
class Task:
    """All that a worker needs in order to mark. It need share no disk with the teacher."""

    assignment: AssignmentFile
    seed: int
    sandbox: Sandbox
    run: str  # tells one run from the next, between which the teacher's modules may change

    @property
    def marker(self) -> Marker:
        with REFERENCE_LOCK:
            return _marker(self)

    def mark(self, submission: Submission) -> Result:
        return self.marker.mark(submission)


@functools.lru_cache(maxsize=2)
def _marker(task: Task) -> Marker:
    return Marker(task.assignment.run(), task.seed, task.sandbox)


@contextlib.contextmanager
def local_executor(jobs: int | None = None) -> Iterator[Executor]:
    """Threads are enough, since each spends its time waiting for a child process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    executor = ThreadPoolExecutor(jobs or cores)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler, which gives a lost worker's submissions to the others."""
    try:
        from distributed import Client
    except ImportError:
        raise ChalkgradError('--scheduler needs Dask: pip install "dask[distributed]".') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ChalkgradError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
