"""A fork server for Linux: import NumPy once, then fork a fresh child for each job.

A child inherits this process's memory. So this process is a new interpreter, not a fork of the
grader, and all that it ever learns of a job is a folder's name and a time limit.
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

from . import child, confine

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
_libc = ctypes.CDLL(None)


def main() -> None:
    """Answer each line of input, `[folder, seconds]`, with the child's exit code or `null`."""
    for name in ("numpy.random", "numpy.typing", "numpy.fft", "dataclasses", "decimal"):
        importlib.import_module(name)
    with contextlib.suppress(Exception):  # a child that needs them will say what is missing
        importlib.import_module("landlock")
        confine.system_call_filter()
    _libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans come to us, so we can end them
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    gc.freeze()  # else each child's garbage collector would touch, and so copy, every page
    for request in sys.stdin:
        folder, seconds = json.loads(request)
        pid = os.fork() or _become_child(folder)
        in_time = _wait(pid, time.monotonic() + seconds)
        code = _end_family(pid)
        if _grader_has_left():
            shutil.rmtree(folder, ignore_errors=True)
            return
        print(json.dumps(code if in_time else None), flush=True)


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


def _wait(pid: int, deadline: float) -> bool:
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if time.monotonic() > deadline or _grader_has_left():
            return False
        signal.sigtimedwait({signal.SIGCHLD}, 0.05)
    return True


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
