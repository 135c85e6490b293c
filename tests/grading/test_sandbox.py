"""The guards around a student's code, tried on files, sockets and processes made here.

Most are tried twice: unconfined, the same code succeeds, which shows that the test can fail.
"""

import contextlib
import json
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from chalkgrad.grading import grade
from chalkgrad.grading.sandbox import processes as sandbox_module
from chalkgrad.grading.sandbox.processes import Sandbox, SandboxError
from chalkgrad.grading.sandbox.readable import readable_paths
from chalkgrad.grading.sandbox.runner import clock, confine, wire


def relu_mark(course, code, unconfined=False):
    """Mark a solution whose ReLU first runs `code`. The next exercise must be unharmed."""
    course.write("class/ada.py", "import os, socket, sys\n" + course.with_relu_doing(code))
    folder = course.folder
    grades = grade(course.assignment, folder / "class", folder / "out", unconfined=unconfined)
    relu, affine = grades.results[0].marks
    assert affine.score == 2
    return relu


@pytest.mark.parametrize(
    ("code", "mistake", "said"),
    [
        ("while True: pass", "out of time", "line"),
        ("import time; time.sleep(60)", "out of time", "0.3 s"),
        ("while True: print('x' * 10**5)", "out of time", "0.3 s"),
        (
            "import signal; signal.signal(signal.SIGPROF, signal.SIG_IGN)\nwhile True: pass",
            "out of time",
            "0.3 s",
        ),
        ("sys.exit(0)", "exited", "relu_forward exited"),
        ("os._exit(0)", "exited", "relu_forward exited"),
        ("import ctypes; ctypes.string_at(0)", "crashed", "Segmentation fault"),
        ("input()", "raised an error", "EOFError"),
        ("raise KeyboardInterrupt", "raised an error", "KeyboardInterrupt"),
        ("relu_forward(x)", "raised an error", "RecursionError"),
        ("open('big', 'wb').write(bytes(20 * 2**20))", "raised an error", "too large"),
    ],
)
def test_a_runaway_costs_one_exercise(course, sandbox, code, mistake, said):
    course.assign(options="seconds=0.3" if mistake == "out of time" else "")
    mark = relu_mark(course, code)
    assert (mark.score, mark.mistake) == (0, mistake)
    assert said in mark.feedback
    assert len(mark.printed) <= 2000


def test_time_in_which_the_code_could_not_run_is_not_counted(course, linux, monkeypatch):
    """A process that is stopped gets no processor, like one on a busy machine."""
    course.assign(options="seconds=0.3")
    code = """
        import signal, subprocess
        if not os.path.exists("once"):
            open("once", "w").close()
            subprocess.Popen(f"while sleep 1; do kill -CONT {os.getpid()}; done", shell=True)
            os.kill(os.getpid(), signal.SIGSTOP)
    """
    with monkeypatch.context() as patch:
        patch.setattr(sandbox_module, "STARTUP", 0)
        patch.setattr(sandbox_module, "PATIENCE", 2)
        assert "may have been busy" in (mark := relu_mark(course, code, unconfined=True)).feedback
    assert mark.is_held
    assert relu_mark(course, code, unconfined=True).score == 1


@pytest.mark.parametrize(
    "code",
    [
        "with open('/dev/full', 'w') as file: file.write('x')",
        "os.kill(os.getpid(), 9)",  # as the system does when memory runs short
    ],
)
def test_the_machines_trouble_is_held(course, linux, code):
    assert relu_mark(course, code, unconfined=True).is_held


def test_windows_has_a_time_limit_too(monkeypatch):
    monkeypatch.delattr("signal.setitimer", raising=False)
    before = clock.signal.getsignal(clock.signal.SIGINT)
    try:
        with clock.time_limit(0.1):
            time.sleep(0.2)
        with pytest.raises(clock.OutOfTime), clock.time_limit(0.1):
            while True:
                pass
    finally:
        clock.signal.signal(clock.signal.SIGINT, before)


def test_a_sandbox_that_hides_the_libraries_fails_its_self_test(sandbox):
    with pytest.raises(SandboxError, match="cannot read .*numpy"):
        Sandbox.of_this_system(Path(np.__file__).parent).verify()


def test_a_python_without_o_path_is_confined(sandbox, linux, tmp_path):
    program = f"""
import os, runpy
restrict_files = runpy.run_path({confine.__file__!r})["restrict_files"]
import landlock
del os.O_PATH
restrict_files([], [], {str(tmp_path)!r})
open({__file__!r})"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stderr.splitlines()[-1].startswith("PermissionError")


def test_the_profile_for_macos_does_not_grow_with_the_packages(course, monkeypatch):
    module, secret = course.write("kit/__init__.py", ""), course.write("kit/answers.py", "")
    course.write("kit/one_of_thousands.py", "")
    reach = readable_paths((str(secret),), (("kit", str(module)),))
    monkeypatch.setattr(sys, "platform", "darwin")
    profile = Sandbox("system")._sandbox_exec(course.folder, reach)[-1]
    assert "one_of_thousands" not in profile
    assert str(secret) in next(line for line in profile.splitlines() if "deny file-read" in line)


def test_memory_is_limited(course, sandbox, linux):
    assert relu_mark(course, "np.empty(1 * 2**30, 'u1')").score == 1
    assert relu_mark(course, "np.empty(3 * 2**30, 'u1')").mistake == "out of memory"


@pytest.mark.parametrize(
    "code",
    [
        "open(FOLDER + '/class/bob.py').read()",
        "open(FOLDER + '/assignment.py').read()",
        "os.listdir(FOLDER + '/class')",
        "open('../job').read()",
        "open(FOLDER + '/new.txt', 'w')",
        "open(FOLDER + '/notes.txt', 'a').write('x')",
        "os.truncate(FOLDER + '/notes.txt', 0)",
        "os.chmod(FOLDER + '/notes.txt', 0o600)",
        "os.path.exists(FOLDER + '/notes.txt') and os.remove(FOLDER + '/notes.txt')",
        "import subprocess; subprocess.run([sys.executable, '-S', '-c', ''])",
    ],
)
def test_files_and_programs_are_out_of_reach(course, sandbox, code):
    course.write("class/bob.py", "")
    notes = course.write("notes.txt", "private")
    code = code.replace("FOLDER", repr(str(course.folder)))
    if "../job" not in code or sys.platform == "linux":
        assert "PermissionError" in relu_mark(course, code).feedback
    assert notes.read_text() == "private"
    assert relu_mark(course, code, unconfined=True).score == 1


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_there_is_no_network(course, sandbox, kind):
    with socket.socket(socket.AF_INET, kind) as server:
        server.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            server.listen()
        code = (
            f"s = socket.socket(type={kind.value}); s.connect({server.getsockname()}); s.send(b'x')"
        )
        assert "PermissionError" in relu_mark(course, code).feedback
        assert relu_mark(course, code, unconfined=True).score == 1


def test_other_processes_cannot_be_signalled(course, sandbox):
    with subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=subprocess.PIPE) as other:
        assert "PermissionError" in relu_mark(course, f"os.kill({other.pid}, 9)").feedback
        other.communicate(b"\n")
    assert other.returncode == 0


def test_the_scratch_folder_and_threads_work(course, sandbox, monkeypatch):
    (jobs := course.folder / "jobs").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(jobs))
    code = """
        import tempfile, concurrent.futures
        np.save("x.npy", x)
        x = concurrent.futures.ThreadPoolExecutor().submit(np.load, "x.npy").result()
        with tempfile.TemporaryDirectory() as folder:
            open(folder + "/note", "w").close()
        import multiprocessing.pool, pathlib, shutil
        with multiprocessing.pool.ThreadPool(2) as pool:
            assert pool.map(abs, [-1]) == [1]
        shutil.copy2(shutil.copy("x.npy", "y.npy"), pathlib.Path.home() / "z.npy")
        np.load("z.npy", mmap_mode="r+").flush()
        os.makedirs("locked", mode=0, exist_ok=True)
    """
    assert relu_mark(course, code).score == 1
    assert not list(jobs.iterdir())


def test_the_child_starts_bare(course, sandbox, monkeypatch):
    monkeypatch.setenv("COURSE_PASSWORD", "made up")
    sandbox_module.stop_children()
    code = """
        assert "COURSE_PASSWORD" not in os.environ
        assert not [name for name in sys.modules if name.startswith("chalkgrad")]
    """
    assert relu_mark(course, code).score == 1


def test_an_autograd_library_is_out_of_reach_even_without_the_import_rule(course, sandbox):
    code = "sys.meta_path.pop(0)\nimport importlib; importlib.import_module('chalkgrad').tensor"
    mark = relu_mark(course, code)
    assert mark.score == 0 and "Error" in mark.feedback


def test_private_files_among_the_libraries_stay_private(course):
    module, secret = course.write("kit/__init__.py", ""), course.write("kit/deep/answers.py", "")
    readable = readable_paths((str(secret),), (("kit", str(module)),)).readable
    assert str(module.resolve()) in readable
    assert not any(secret.resolve().is_relative_to(path) for path in readable)


def test_no_process_is_left_even_unconfined(course, linux):
    record = course.folder / "pids"
    code = f"""
        import subprocess
        sleeper = subprocess.Popen(["sleep", "60"], start_new_session=True)
        print(sleeper.pid, file=open({str(record)!r}, "a"))
    """
    assert relu_mark(course, code, unconfined=True).score == 1
    assert {Path("/proc", pid).exists() for pid in record.read_text().split()} == {False}


@pytest.mark.parametrize("message", ["'score', 1", "'gradients', [1]", "'outputs', [[0], 1]"])
def test_a_made_up_reply_earns_nothing(course, sandbox, message):
    assert relu_mark(course, f"sys.stdout.send({message}); os._exit(0)").score == 0


def test_grade_refuses_where_there_is_no_sandbox(course, monkeypatch):
    def fail(_):
        raise SandboxError("no Landlock")

    monkeypatch.setattr(Sandbox, "verify", fail)
    with pytest.raises(SandboxError, match="no Landlock.*--unconfined"):
        relu_mark(course, "pass")
    assert not (course.folder / "out").exists()
    assert course.check(course.right).total == 3  # one's own code needs none


def test_without_a_fork_server_as_on_macos_and_windows(course, monkeypatch):
    monkeypatch.setattr(sandbox_module, "HAS_FORK_SERVER", False)
    assert relu_mark(course, "os._exit(3)", unconfined=True).mistake == "exited"


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_dims=0)
    )
)
def test_arrays_cross_unchanged(array):
    crossed = wire.decode(wire.encode({"a": (array.T, [None, 1.5])}))
    np.testing.assert_array_equal(crossed["a"][0], array.T, strict=True)
    assert crossed["a"][1] == [None, 1.5]


@pytest.mark.parametrize(
    "line",
    [
        pickle.dumps(os.getcwd),
        b'{"array": ["|O", [1], "AAAAAAAAAAA="]}',
        b'{"array": ["<f8", [1000000, 1000000], ""]}',
        b"[" * 100_000,
    ],
    ids=["pickle", "objects", "false shape", "deep"],
)
def test_only_arrays_and_text_cross(line):
    with pytest.raises(ValueError):
        wire.decode(line)


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["<f8", "", "AAAAAAAAAAA="]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["array", "dict", "tuple"]), inner, max_size=1)
    ),
    max_leaves=6,
)


@given(JSON)
def test_a_message_is_refused_or_can_be_sent_on(value):

    with contextlib.suppress(ValueError):
        line = wire.encode(wire.decode(json.dumps(value).encode()))
        assert wire.encode(wire.decode(line)) == line
