"""A fork server for Linux: import NumPy once, then fork a fresh child for each job.

A child inherits this process's memory. So this process is a new interpreter, not a fork of the
grader, and all that it ever learns of a job is a folder's name and its time limits.
"""

import contextlib
import ctypes
import gc
import importlib
import json
import os
import select
import shutil
import signal
import sys
import time
import traceback
from pathlib import Path

from . import calls, child, confine, engineless

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
TICK = 0.05  # seconds between two looks at a child
_libc = ctypes.CDLL(None)


def main(preload: str) -> None:
    """Answer each line of input, `[folder, seconds, clock]`, with the child's exit code.

    The answer is `null` if the child was still there after `clock` seconds.
    """
    for name in ("numpy.random", "numpy.typing", "numpy.fft", "dataclasses", "decimal"):
        importlib.import_module(name)
    with contextlib.suppress(Exception):  # a child that needs them will say what is missing
        confine.prepare()
        importlib.import_module("cloudpickle")
    engineless.preload(preload)  # PyTorch takes seconds, which each child would otherwise spend
    calls.warm_up(preload)
    _libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans come to us, so we can end them
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    gc.freeze()  # else each child's garbage collector would touch, and so copy, every page
    for request in sys.stdin:
        folder, seconds, clock = json.loads(request)
        pid = os.fork() or _become_child(folder)
        ending = _wait(pid, seconds, time.monotonic() + clock)
        code = _end_family(pid)
        if _grader_has_left():
            shutil.rmtree(folder, ignore_errors=True)
            return
        answers = {"ended": code, "overslept": -signal.SIGXCPU, "unfinished": None}
        print(json.dumps(answers[ending]), flush=True)


def _become_child(folder: str) -> int:
    try:
        os.setsid()
        _libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        child.main(folder)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # never back into the server's loop


def _grader_has_left() -> bool:
    """The grader sends nothing during a job, so input that is ready is the end of input."""
    return bool(select.select([sys.stdin], [], [], 0)[0])


def _wait(pid: int, seconds: float, deadline: float) -> str:
    """Sleeping takes no processor time, but it is the code's own choice, so it is limited too."""
    asleep, is_warned = 0.0, False
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if time.monotonic() > deadline or _grader_has_left():
            return "unfinished"
        if asleep > seconds + confine.GRACE:
            return "overslept"
        if asleep > seconds and not is_warned:
            os.kill(pid, signal.SIGPROF)
            is_warned = True
        if not signal.sigtimedwait({signal.SIGCHLD}, TICK) and _is_asleep(pid):
            asleep += TICK
    return "ended"


def _is_asleep(pid: int) -> bool:
    """A thread that waits for a processor is in the state R, and for a disk in the state D."""
    try:
        threads = [path.read_bytes() for path in Path(f"/proc/{pid}/task").glob("*/stat")]
    except OSError:  # one has just ended
        return False
    return {status.rpartition(b") ")[2][:1] for status in threads} == {b"S"}


def _end_family(pid: int) -> int:
    """Kill the child and, should it have run unconfined, whatever it started."""
    os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    adopted = Path(f"/proc/self/task/{os.getpid()}/children")
    while adopted.exists() and (orphans := adopted.read_text().split()):
        for orphan in map(int, orphans):
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    return code
