"""Take away this process's rights, for good, before a student's code runs in it.

On Linux two parts of the kernel share the work. Landlock decides which files may be opened.
It does not cover UDP, `chmod`, new processes or the powers of root, so a seccomp filter refuses
every system call but those that computing and using files need.
"""

import contextlib
import ctypes
import errno
import functools
import math
import multiprocessing.context
import os
import shutil
import sys
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

HARMLESS_CALLS = """
    read readv pread64 write writev pwrite64 lseek _llseek close dup dup2 dup3 pipe pipe2
    stat stat64 lstat lstat64 fstat fstat64 newfstatat fstatat64 statx access faccessat faccessat2
    getdents getdents64 readlink readlinkat getcwd chdir fchdir umask fsync fdatasync ftruncate
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 flock statfs fstatfs
    brk mmap mmap2 mremap munmap mprotect msync
    futex futex_time64 set_robust_list rseq sched_yield sched_getaffinity getcpu membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn sigreturn sigaltstack restart_syscall
    clock_gettime clock_gettime64 clock_getres gettimeofday time times getrusage
    nanosleep clock_nanosleep alarm setitimer getitimer pause poll ppoll select pselect6
    getpid getppid gettid getuid geteuid getgid getegid getrlimit uname sysinfo getrandom
    exit exit_group
"""
CLONE_THREAD = 0x10000
FIRST_PRIVILEGED_ADVICE = 100  # madvise() from here on takes memory pages out of service
NOBODY = 65534
O_PATH = 0o10000000
GRACE = 0.5  # seconds in which a child that is out of time can say where it was
LIBRARY_SPACE = 8 * 2**30  # addresses for the code of libraries, which takes little memory


def prepare() -> None:
    """Do once, in a fork server, the work that every child would otherwise repeat."""
    import resource  # noqa: F401

    from landlock import FSAccess

    FSAccess.all()  # which asks the kernel for its version of Landlock
    system_call_filter()


def apply(job: dict[str, Any], scratch: str) -> None:
    """Set the job's limits and confinement. Raise if right code could not run under them."""
    limit_resources(job["seconds"], job["memory"], job["file size"])
    if job["confinement"] == "system":
        _do_without_refused_calls()
        if sys.platform != "darwin":  # there, the process was started inside its sandbox
            calls = system_call_filter()
            restrict_files(job["readable"], job["listable"], scratch)
            calls.load()
        _try_out(job, scratch)
    elif job["confinement"] == "nobody":
        give_up_root()


def _try_out(job: dict[str, Any], scratch: str) -> None:
    """On some disks, such as WSL2's Windows drives, Landlock refuses even what its rules allow."""
    for file in (contextlib.__file__, np.__file__, *job["allowed"].values()):
        try:
            os.close(os.open(file, os.O_RDONLY))
        except PermissionError:
            raise OSError(f"confined code cannot read {file}: move it to a local disk") from None
    os.listdir(scratch)


def _do_without_refused_calls() -> None:
    """Let `shutil.copy` and `ThreadPool` work, which would fail on a step that nobody needs."""
    shutil.copymode = shutil.copystat = lambda *paths, **options: None
    # A lock between processes is a file outside the scratch folder. There is one process here.
    multiprocessing.context.BaseContext.Lock = staticmethod(threading.Lock)  # pyright: ignore


def limit_resources(seconds: float, memory: int, file_size: int) -> None:
    """Cap processor time, memory (on top of what Python and NumPy hold) and each file's size."""
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_CPU: math.ceil(sum(os.times()[:2]) + seconds + GRACE),
        resource.RLIMIT_FSIZE: file_size,
        resource.RLIMIT_NOFILE: 256,
        resource.RLIMIT_CORE: 0,
    }
    if sys.platform == "linux":  # macOS does not enforce these
        with open("/proc/self/statm") as sizes:
            pages = sizes.read().split()
        mapped, data = (int(pages[i]) * resource.getpagesize() for i in (0, 5))
        limits[resource.RLIMIT_DATA] = data + memory
        limits[resource.RLIMIT_AS] = mapped + memory + LIBRARY_SPACE
    for kind, limit in limits.items():
        # The signal at the lower limit of processor time tells the parent why the child ended.
        pair = (limit, limit + (kind == resource.RLIMIT_CPU))
        ceiling = resource.getrlimit(kind)[1]
        if ceiling != resource.RLIM_INFINITY:
            pair = (min(pair[0], ceiling), min(pair[1], ceiling))
        resource.setrlimit(kind, pair)


def restrict_files(readable: Sequence[str], listable: Sequence[str], scratch: str) -> None:
    """Allow reading `readable`, listing `listable`, and plain files in `scratch`. Nothing else."""
    from landlock import FSAccess, Ruleset

    if not hasattr(os, "O_PATH"):  # the library needs it, and some of conda's Pythons lack it
        os.O_PATH = O_PATH  # pyright: ignore
    ctypes.set_errno(0)  # the library takes a leftover error number for a failure of its own
    rules = Ruleset()
    for paths, right in ((readable, FSAccess.READ_FILE), (listable, FSAccess.READ_DIR)):
        for path in paths:
            try:  # noqa: SIM105 (there are hundreds of paths, and `suppress` is slow)
                rules.allow(path, rules=right)
            except (FileNotFoundError, PermissionError):
                pass
    special = FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK | FSAccess.MAKE_SYM | FSAccess.EXECUTE
    rules.allow(scratch, rules=FSAccess.all() & ~special)
    rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE)
    rules.apply()


@functools.cache
def system_call_filter() -> Any:
    """Build the seccomp filter. It takes effect when its `load()` is called."""
    import fcntl

    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(call: str, *condition: int) -> None:
        rules.add_rule(seccomp.ALLOW, call, *([seccomp.Arg(*condition)] if condition else []))

    for call in HARMLESS_CALLS.split():
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) >= 0:  # this processor has it
            allow(call)
    for call, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that may only be read.
        allow(call, flags, seccomp.MASKED_EQ, os.O_TRUNC, 0)
        allow(call, flags, seccomp.MASKED_EQ, os.O_ACCMODE, os.O_WRONLY)
        allow(call, flags, seccomp.MASKED_EQ, os.O_ACCMODE, os.O_RDWR)
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        allow("fcntl", 1, seccomp.EQ, command)
    allow("clone", 0, seccomp.MASKED_EQ, CLONE_THREAD, CLONE_THREAD)  # threads, but no processes
    allow("prlimit64", 2, seccomp.EQ, 0)  # reading a limit, but not setting one
    allow("madvise", 2, seccomp.LT, FIRST_PRIVILEGED_ADVICE)
    # These answers make the C library and Python fall back on calls that are allowed.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    rules.add_rule(seccomp.ERRNO(errno.ENOTTY), "ioctl")
    return rules


def give_up_root() -> None:
    """Become the user `nobody`: the next best thing in a container that has no sandbox."""
    if os.geteuid() == 0:
        os.chown(".", NOBODY, NOBODY)
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
