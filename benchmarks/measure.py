"""Measure one workload under one engine, in this process. `run.py` starts one for each.

Usage: measure.py ENGINE ROW RESULT.npz
"""

import importlib
import re
import sys
import threading
import time
from pathlib import Path

import numpy as np
from workloads import by_hand, networks, programs, scalars

SECONDS = 1.0  # how long to go on timing
BATCH_SECONDS = 0.2  # a batch is long enough to include its share of garbage collection
GFLOP = {"C1": 0.0262, "C2": 2.45, "D": 0.145, "E": 7.81, "F": 0.839}  # in each step's products
MODULES = {
    "chalkgrad": ["chalkgrad", "chalkgrad.nn", "chalkgrad.optim"],
    # PyTorch's optimizers import its compiler on first use. That counts as an import too.
    "torch": ["torch", "torch._dynamo"],
    "micrograd": ["micrograd.engine"],
    "autograd": ["autograd", "autograd.numpy"],
    "mygrad": ["mygrad", "mygrad.nnet"],
}


def seconds_per_step(step, seconds=SECONDS, batch_seconds=BATCH_SECONDS):
    """The mean time of a step, in the fastest of several batches."""
    step()
    means, deadline = [], time.perf_counter() + seconds
    while len(means) < 3 or time.perf_counter() < deadline:
        start, steps = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < batch_seconds:
            step()
            steps += 1
        means.append(elapsed / steps)
    return min(means)


def megabytes(field):
    """A figure from Linux's account of this process: VmRSS is its memory now, VmHWM the peak."""
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(engine, row, destination):
    """Save the first gradients, the time of a step, and the peak memory beyond the imports'."""
    if engine == "gemm":
        square = np.ones((1536, 1536), np.float32)
        rate = 2 * 1536**3 / 1e9 / seconds_per_step(lambda: square @ square)
        np.savez(destination, seconds=GFLOP[row] / rate)
        return
    module, *_ = map(importlib.import_module, [*MODULES[engine], "numpy.random"])
    family = by_hand if engine in ("autograd", "mygrad") else networks
    before = megabytes("VmRSS")
    job = (programs.WORKLOADS | scalars.WORKLOADS | family.WORKLOADS)[row](module)
    np.savez(destination.with_suffix(".gradients.npz"), *job.gradients())
    seconds = seconds_per_step(job.step)
    np.savez(destination, seconds=seconds, megabytes=megabytes("VmHWM") - before)


if __name__ == "__main__":
    arguments = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    if sys.argv[1] == "micrograd":  # it recurses once for each op of a chain
        sys.setrecursionlimit(10**6)
        threading.stack_size(2**29)
        threading.Thread(target=measure, args=arguments).start()
    else:
        measure(*arguments)
