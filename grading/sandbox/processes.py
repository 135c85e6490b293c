"""Start a confined child process, give it a job, and collect what it wrote.

The two talk through files in a temporary folder: `job`, `reply`, and `setup`, where the child says
that it is confined. Only `scratch`, beside them, is open to the student's code.
"""

import atexit
import contextlib
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ...autograd import ChalkgradError
from .readable import AUTOGRAD_LIBRARIES, Reach, package_folders, readable_paths
from .runner import wire

MEGABYTE = 2**20
# A job may take this many times its processor time by the clock, and a start, before we give up.
PATIENCE, STARTUP = 10, 10.0
HAS_FORK_SERVER = sys.platform == "linux"
# ENOSPC, EDQUOT on Linux and on macOS, Windows's error, and NumPy's own words for them.
DISK_IS_FULL = re.compile(
    rb"\[Errno (28|122|69)\]|\[WinError 112\]|requested and \d+ written|Not enough free space"
)

# "system" is the sandbox of whichever machine runs the job, which may not be the teacher's.
Confinement = Literal["system", "nobody", "none"]


class SandboxError(ChalkgradError):
    """The child could not be started or confined. This is never the student's fault."""


class Disturbed(Exception):
    """A job ended in a way that the machine may have caused, so it says nothing of the code."""


@dataclass(frozen=True)
class Reply:
    """What a child wrote, none of which can be trusted, and how it ended."""

    lines: list[bytes]
    exit_code: int  # minus SIGXCPU if it was killed for taking too long
    is_cut_off: bool  # by the limit on its size


@dataclass(frozen=True)
class Sandbox:
    """How children are confined, and which paths are kept from them wherever they lie."""

    confinement: Confinement
    private: tuple[str, ...] = ()
    deadline: float = math.inf  # by `time.monotonic`, where the machine is ours only for a while
    max_memory: float = math.inf  # bytes that the machine can spare for a child

    @classmethod
    def of_this_system(cls, *private: Path) -> "Sandbox":
        """The operating system's sandbox. `verify` tells whether it works."""
        return cls("system", tuple(str(path.resolve()) for path in private))

    def verify(self) -> None:
        """Start a child, which tries out its own confinement. Raise SandboxError if that fails."""
        try:
            self.run({"modules": {}, "functions": [], "cases": []}, 30, 256 * MEGABYTE, {})
        except Disturbed as error:
            raise SandboxError(str(error)) from None

    def or_else(self, confinement: Confinement) -> "Sandbox":
        """This sandbox if it works here, and otherwise a weaker kind."""
        try:
            self.verify()
        except SandboxError:
            return replace(self, confinement=confinement)
        return self

    def run(
        self, job: dict[str, Any], seconds: float, memory: int, allowed: dict[str, str]
    ) -> Reply:
        """Run `job` in a new child, for at most `seconds` of processor time.

        `allowed` maps each specially allowed import to its file. Raises Disturbed in place of a
        reply that would be unfair to mark.
        """
        if self.confinement == "system" and sys.platform not in ("linux", "darwin"):
            raise SandboxError(f"chalkgrad knows no sandbox for {sys.platform}")
        clock = min(PATIENCE * seconds + STARTUP, self.deadline - time.monotonic())
        if clock <= 0:
            raise Disturbed("The time for marking this submission was used up.")
        reach = readable_paths(self.private, tuple(allowed.items()))
        file_size = 16 * MEGABYTE + 4 * len(wire.encode(job["cases"]))
        rules = {
            "confinement": self.confinement,
            "readable": reach.readable,
            "listable": list(filter(os.path.isdir, reach.roots)),
            "allowed": allowed,
            "forbidden": sorted(AUTOGRAD_LIBRARIES - allowed.keys()),
            "seconds": seconds,
            "memory": int(min(memory, self.max_memory)),
            "file size": file_size,
        }
        with _job_folder() as folder:
            (folder / "job").write_bytes(wire.encode(job | rules))
            with open(folder / "setup", "w+b") as setup, open(folder / "reply", "w+b") as reply:
                if HAS_FORK_SERVER:
                    exit_code = _servers.run(folder, seconds, clock, job.get("preload", "numpy"))
                else:
                    exit_code = _spawn(self._sandbox_exec(folder, reach), folder, clock)
                state, written = setup.read(1000).decode(errors="replace"), reply.read(file_size)
        if exit_code is None:
            raise Disturbed(
                f"The code had not ended after {clock:.0f} s by the clock, but was within its "
                "limit of processor time. The machine may have been busy."
            )
        if state != "ready":
            raise SandboxError(state.strip() or "the child did not start. Is the disk full?")
        if memory > self.max_memory and b"MemoryError" in written:
            spare = self.max_memory / MEGABYTE
            raise Disturbed(f"The code needed more than the {spare:.0f} MB that this machine has.")
        is_cut_off = len(written) == file_size
        if not is_cut_off:
            _raise_if_disturbed(exit_code, written)
        return Reply(written.split(b"\n")[:-1], exit_code, is_cut_off)

    def _sandbox_exec(self, folder: Path, reach: Reach) -> list[str]:
        """The words that put a command inside macOS's sandbox."""
        if self.confinement != "system" or sys.platform != "darwin":
            return []

        def paths(kind: str, *names: str | Path) -> str:
            quoted = (json.dumps(str(name), ensure_ascii=False) for name in names)
            return " ".join(f"({kind} {name})" for name in quoted)

        python = Path(sys.executable).resolve()
        own = (RUNNER, folder, python, Path(sys.prefix, "pyvenv.cfg").resolve())
        framework = [Path(sys.base_prefix, part).resolve() for part in ("Python", "Resources")]
        writable = (folder / "scratch", folder / "reply", folder / "setup", os.devnull)
        # Of two rules for one path, the later counts.
        profile = f"""(version 1) (deny default)
            (allow sysctl-read file-read-metadata)
            (allow process-exec {paths("subpath", python, *framework)})
            (allow file-read* {paths("subpath", *reach.roots)})
            (deny file-read* {paths("subpath", folder, *reach.hidden)})
            (allow file-read* {paths("literal", "/", RUNNER.parent)})
            (allow file-read* {paths("subpath", *own, *framework)})
            (allow file-read* file-write* {paths("subpath", *writable)})"""
        return ["/usr/bin/sandbox-exec", "-p", profile]


def _raise_if_disturbed(exit_code: int, written: bytes) -> None:
    if DISK_IS_FULL.search(written):
        raise Disturbed("The disk was full while the code ran.")
    if exit_code == 1:  # how Python ends on an error that the child could not write down
        raise Disturbed("The code's results could not be saved. The disk may have been full.")
    from_outside = (getattr(signal, name, None) for name in ("SIGKILL", "SIGTERM", "SIGBUS"))
    if -exit_code in from_outside:
        raise Disturbed("The system ended the code, as it does when memory or disk runs short.")


RUNNER = Path(__file__).resolve().with_name("runner")


def _start(prefix: list[str], module: str, *arguments: str, **streams: Any) -> subprocess.Popen:
    """Run `main` of a module in `runner/`, in a new interpreter with a bare environment."""
    program = (
        f"import sys; sys.path.insert(0, {str(RUNNER.parent)!r}); import runner; del sys.path[0]\n"
        f"sys.path += [path for path in {package_folders()!r} if path not in sys.path]\n"
        f"from runner.{module} import main; main(*sys.argv[1:])"
    )
    threads = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
    environment = dict.fromkeys(threads, "1") | {"PATH": os.defpath, "MPLBACKEND": "agg"}
    for name in ("LD_LIBRARY_PATH", "SYSTEMROOT"):  # some Pythons cannot start without these
        if name in os.environ:
            environment[name] = os.environ[name]
    command = [*prefix, sys.executable, "-I", "-B", "-X", "utf8", "-c", program, *arguments]
    return subprocess.Popen(command, env=environment, cwd=os.sep, start_new_session=True, **streams)


def _spawn(prefix: list[str], folder: Path, clock: float) -> int | None:
    """Where forking is not safe, each child is a new interpreter."""
    child = _start(prefix, "child", str(folder), stdin=subprocess.DEVNULL)
    try:
        return child.wait(clock)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.wait()


@contextlib.contextmanager
def _job_folder() -> Iterator[Path]:
    folder = tempfile.TemporaryDirectory(prefix="chalkgrad-", ignore_cleanup_errors=True)
    try:
        Path(folder.name, "scratch").mkdir()
        yield Path(folder.name).resolve()
    finally:
        try:
            Path(folder.name, "scratch").rmdir()
        except OSError:  # the student left files, perhaps nested deeper than Python can follow
            if sys.platform != "win32":
                for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                    subprocess.run([*command, folder.name], stderr=subprocess.DEVNULL)
        folder.cleanup()


class _ForkServers:
    """This process's fork servers: as many as there have been jobs at one time."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.idle: dict[str, list[subprocess.Popen]] = {}  # by what they have preloaded
        self.all: list[subprocess.Popen] = []

    def run(self, folder: Path, seconds: float, clock: float, preload: str) -> int | None:
        with self.lock:
            if not (idle := self.idle.setdefault(preload, [])):
                pipe = subprocess.PIPE
                self.all.append(_start([], "server", preload, stdin=pipe, stdout=pipe, bufsize=0))
                idle.append(self.all[-1])
            server = idle.pop()
        assert server.stdin and server.stdout
        try:
            server.stdin.write(json.dumps([str(folder), seconds, clock]).encode() + b"\n")
            exit_code = json.loads(server.stdout.readline())
        except (OSError, ValueError):
            raise SandboxError("the process that runs students' code was stopped") from None
        with self.lock:
            if server in self.all:
                idle.append(server)
        return exit_code

    def stop(self) -> None:
        with self.lock:
            servers, self.all, self.idle = self.all, [], {}
        for server in servers:
            assert server.stdin and server.stdout
            server.stdin.close()  # at which a server kills its child, and leaves
            server.wait()
            server.stdout.close()


_servers = _ForkServers()


@atexit.register
def stop_children() -> None:
    """End the fork servers and any child that is running. The next job starts a new server."""
    _servers.stop()
