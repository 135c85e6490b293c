"""What a worker does, on this machine's threads or on another machine."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ...autograd import ChalkgradError
from ..assignment.imports import forget
from ..assignment.loading import Assignment, AssignmentFile
from ..results import Result
from ..sandbox.processes import Sandbox
from ..sandbox.readable import PACKAGE_FOLDER
from ..submissions.reading import Submission
from .marker import Marker
from .outcome import REFERENCE_LOCK


@dataclass(frozen=True)
class Task:
    """All that a worker needs in order to mark. It need share no disk with the teacher."""

    assignment: AssignmentFile
    seed: int
    sandbox: Sandbox
    run: str  # tells one run from the next, between which the teacher's modules may change
    versions: tuple[tuple[str, str], ...]  # what `versions_of` gave on the teacher's machine

    @property
    def marker(self) -> Marker:
        with REFERENCE_LOCK:
            return _marker(self)


def mark_submission(task: Task, submission: Submission) -> Result:
    """Mark on this worker, or raise if it would not mark as the teacher's machine does."""
    return task.marker.mark(submission)


def versions_of(assignment: Assignment) -> tuple[tuple[str, str], ...]:
    """A digest of the marking code, and of each of the teacher's modules."""
    modules = {name: _digest(path) for name, path in assignment.modules.items()}
    return (("chalkgrad", _own_version()), *modules.items())


@functools.lru_cache(maxsize=2)
def _marker(task: Task) -> Marker:
    forget(name for name, _ in task.versions[1:])  # a worker may have had them since its start
    assignment = task.assignment.run()
    for name, digest in task.versions:
        file = getattr(sys.modules.get(name), "__file__", None)
        if digest != (_own_version() if name == "chalkgrad" else file and _digest(Path(file))):
            raise ChalkgradError(f"a worker has another version of {name} than the teacher")
    return Marker(assignment, task.seed, task.sandbox)


@functools.cache
def _own_version() -> str:
    parts = ("grading", "checker")
    files = [path for part in parts for path in (PACKAGE_FOLDER / part).rglob("*.py")]
    return _digest(*sorted(files, key=Path.as_posix))


def _digest(*files: Path) -> str:
    text = b"".join(path.read_bytes() for path in files).replace(b"\r\n", b"\n")
    return hashlib.sha256(text).hexdigest()


@contextlib.contextmanager
def local_executor(jobs: int | None = None) -> Iterator[Executor]:
    """Threads are enough, since each spends its time waiting for a child process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    executor = ThreadPoolExecutor(jobs or cores)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
