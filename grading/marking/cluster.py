"""Mark on a Dask cluster, whose workers may be lost, broken or out of date."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

from ...autograd import ChalkgradError

PATIENCE = 10  # seconds to wait for a scheduler, or for a worker where there is none
MIN_IN_FLIGHT = 32


@contextlib.contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler."""
    try:
        from distributed import Client
    except ImportError:
        raise ChalkgradError('--scheduler needs Dask: pip install "dask[distributed]".') from None
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ChalkgradError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise ChalkgradError(
                f"the cluster at {address} has no workers. Start one: dask worker {address}"
            ) from None
        cluster = _Cluster(client)
        try:
            yield cluster
        finally:
            cluster.shutdown(wait=False, cancel_futures=True)


class _Cluster(ThreadPoolExecutor):
    """A thread here follows each call. Dask replaces a lost worker, but not one that fails."""

    def __init__(self, client: Any) -> None:
        super().__init__(max(MIN_IN_FLIGHT, 2 * sum(client.nthreads().values())))
        self.client, self.last_seen, self.is_lost = client, time.monotonic(), False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return super().submit(self._on_any_worker, fn, *args, **kwargs)

    def _on_any_worker(self, *call: Any, **kwargs: Any) -> Any:
        """Let Dask choose a worker. If the call fails there, try every worker in turn."""
        worker, tried = None, set()
        while not self.is_lost:
            try:
                future = self.client.submit(*call, **kwargs, workers=worker, pure=False)
                return self._result(future, worker)
            except Exception:
                workers = self._workers()
                if workers and workers <= tried:
                    raise
                worker = random.choice(list(workers - tried) or [None])
                tried.add(worker)
        raise ChalkgradError("the cluster has closed, or has lost all of its workers")

    def _result(self, future: Any, worker: str | None) -> Any:
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                if future.status == "error":
                    raise
            workers = self._workers()
            if self.is_lost or (worker and worker not in workers):
                raise ChalkgradError("a worker was lost")

    def _workers(self) -> set[str]:
        try:
            workers = set(self.client.nthreads()) if self.client.status == "running" else None
        except Exception:  # the connection fails in many ways
            workers = None
        if workers:
            self.last_seen = time.monotonic()
        elif workers is None or time.monotonic() > self.last_seen + PATIENCE:
            self.is_lost = True
        return workers or set()
