"""Start a confined child process, give it a job, and collect what it wrote.

The two talk through files in a temporary folder: `job`, `reply`, and `setup`, where the child says
that it is confined. Only `scratch`, beside them, is open to the student's code.
"""

import atexit
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ...autograd import ChalkgradError
from .readable import AUTOGRAD_LIBRARIES, package_folders, readable_paths
from .runner import wire

MEGABYTE = 2**20
GRACE = 0.5  # seconds in which a child that is out of time can say where it was
STARTUP = 3.0  # seconds for a new interpreter to import NumPy
HAS_FORK_SERVER = sys.platform == "linux"

# "system" is the sandbox of whichever machine runs the job, which may not be the teacher's.
Confinement = Literal["system", "nobody", "none"]


class SandboxError(ChalkgradError):
    """The child could not be started or confined. This is never the student's fault."""


@dataclass(frozen=True)
class Reply:
    """What a child wrote, none of which can be trusted, and how it ended."""

    lines: list[bytes]
    exit_code: int | None  # None if it was killed for taking too long
    is_cut_off: bool  # by the limit on its size


@dataclass(frozen=True)
class Sandbox:
    """How children are confined, and which paths are kept from them wherever they lie."""

    confinement: Confinement
    private: tuple[str, ...] = ()

    @classmethod
    def of_this_system(cls, *private: Path) -> "Sandbox":
        """The operating system's sandbox. `verify` tells whether it works."""
        return cls("system", tuple(str(path.resolve()) for path in private))

    def verify(self) -> None:
        """Run an empty job, and raise SandboxError if that fails."""
        self.run({"modules": {}, "functions": [], "cases": []}, 30, 256 * MEGABYTE, {})

    def or_else(self, confinement: Confinement) -> "Sandbox":
        """This sandbox if it works here, and otherwise a weaker kind."""
        try:
            self.verify()
        except SandboxError:
            return Sandbox(confinement)
        return self

    def run(
        self, job: dict[str, Any], seconds: float, memory: int, allowed: dict[str, str]
    ) -> Reply:
        """Run `job` in a new child. `allowed` maps each specially allowed import to its file."""
        if self.confinement == "system" and sys.platform not in ("linux", "darwin"):
            raise SandboxError(f"chalkgrad knows no sandbox for {sys.platform}")
        readable, listable = readable_paths(self.private, tuple(allowed.items()))
        file_size = 16 * MEGABYTE + 4 * len(wire.encode(job["cases"]))
        rules = {
            "confinement": self.confinement,
            "readable": readable,
            "listable": listable,
            "allowed": allowed,
            "forbidden": sorted(AUTOGRAD_LIBRARIES - allowed.keys()),
            "seconds": seconds,
            "memory": memory,
            "file size": file_size,
        }
        with _job_folder() as folder:
            (folder / "job").write_bytes(wire.encode(job | rules))
            with open(folder / "setup", "w+b") as setup, open(folder / "reply", "w+b") as reply:
                if HAS_FORK_SERVER:
                    exit_code = _servers.run(folder, seconds + GRACE)
                else:
                    prefix = self._sandbox_exec(folder, readable, listable)
                    exit_code = _spawn(prefix, folder, seconds + GRACE + STARTUP)
                if (state := setup.read(1000).decode(errors="replace").strip()) != "ready":
                    raise SandboxError(state or "the child process did not start")
                written = reply.read(file_size)
                return Reply(written.split(b"\n")[:-1], exit_code, len(written) == file_size)

    def _sandbox_exec(self, folder: Path, readable: list[str], listable: list[str]) -> list[str]:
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
        profile = f"""(version 1) (deny default)
            (allow sysctl-read file-read-metadata)
            (allow process-exec {paths("subpath", python, *framework)})
            (allow file-read* {paths("literal", "/", RUNNER.parent, *listable)})
            (allow file-read* {paths("subpath", *own, *framework, *readable)})
            (allow file-read* file-write* {paths("subpath", *writable)})"""
        return ["/usr/bin/sandbox-exec", "-p", profile]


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


def _spawn(prefix: list[str], folder: Path, seconds: float) -> int | None:
    """Where forking is not safe, each child is a new interpreter."""
    child = _start(prefix, "child", str(folder), stdin=subprocess.DEVNULL)
    try:
        return child.wait(seconds)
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
        self.idle: list[subprocess.Popen] = []
        self.all: list[subprocess.Popen] = []

    def run(self, folder: Path, seconds: float) -> int | None:
        with self.lock:
            if not self.idle:
                pipe = subprocess.PIPE
                self.all.append(_start([], "server", stdin=pipe, stdout=pipe, bufsize=0))
                self.idle.append(self.all[-1])
            server = self.idle.pop()
        assert server.stdin and server.stdout
        try:
            server.stdin.write(json.dumps([str(folder), seconds]).encode() + b"\n")
            exit_code = json.loads(server.stdout.readline())
        except (OSError, ValueError):
            raise SandboxError("the process that runs students' code was stopped") from None
        with self.lock:
            if server in self.all:
                self.idle.append(server)
        return exit_code

    def stop(self) -> None:
        with self.lock:
            servers, self.all, self.idle = self.all, [], []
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
