"""Take away this process's rights, for good, before a student's code runs in it.

On Linux two parts of the kernel share the work. Landlock decides which files may be opened.
It does not cover UDP, `chmod`, new processes or the powers of root, so a seccomp filter refuses
every system call but those that computing and using files need.
"""

import contextlib
import ctypes
import errno
import functools
import os
import sys
from collections.abc import Sequence
from typing import Any

HARMLESS_CALLS = """
    read readv pread64 write writev pwrite64 lseek _llseek close dup dup2 dup3 pipe pipe2
    stat stat64 lstat lstat64 fstat fstat64 newfstatat fstatat64 statx access faccessat faccessat2
    getdents getdents64 readlink readlinkat getcwd chdir fchdir umask fsync fdatasync ftruncate
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap mmap2 mremap munmap mprotect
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


def limit_resources(seconds: float, memory: int, file_size: int) -> None:
    """Cap processor time, memory (on top of what Python and NumPy hold) and each file's size."""
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_CPU: int(seconds) + 3,  # in case whoever watches the clock is killed
        resource.RLIMIT_FSIZE: file_size,
        resource.RLIMIT_NOFILE: 256,
        resource.RLIMIT_CORE: 0,
    }
    if sys.platform == "linux":  # macOS does not enforce this one
        with open("/proc/self/statm") as sizes:
            in_use = int(sizes.read().split()[0]) * resource.getpagesize()
        limits[resource.RLIMIT_AS] = in_use + memory
    for kind, limit in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        if ceiling != resource.RLIM_INFINITY:
            limit = min(limit, ceiling)
        resource.setrlimit(kind, (limit, limit))


def restrict_files(readable: Sequence[str], listable: Sequence[str], scratch: str) -> None:
    """Allow reading `readable`, listing `listable`, and plain files in `scratch`. Nothing else."""
    from landlock import FSAccess, Ruleset

    ctypes.set_errno(0)  # the library takes a leftover error number for a failure of its own
    rules = Ruleset()
    for paths, right in ((readable, FSAccess.READ_FILE), (listable, FSAccess.READ_DIR)):
        for path in paths:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                rules.allow(path, rules=right)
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
