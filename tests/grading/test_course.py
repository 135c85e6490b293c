"""Whole classes: the files that come out, resuming, Dask and the example."""

import csv
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chalkgrad.cli.main import main
from chalkgrad.grading import grade
from chalkgrad.grading.marking import outcome as marking
from chalkgrad.grading.marking.marker import Marker

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture(autouse=True)
def in_the_course_folder(course, monkeypatch):
    monkeypatch.chdir(course.folder)


def table(path="results/grades.csv"):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def finished():
    journal = Path("results/.journal.jsonl")
    return journal.read_text().count('"marks"') if journal.exists() else 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_class(course, capsys):
    course.write("class/ada.py", course.right)
    course.write("class/=1+1.py", course.right.replace(".sum(", ".mean("))
    course.write("class/<b>.py", course.with_relu_doing("print('<i>'); raise OSError('<script>')"))
    course.write("class/twice.py", course.right)
    course.write("class/twice.ipynb", course.notebook(course.right.replace("sum(0)", "sum(1)")))
    assert main(["grade", "assignment.py", "class"]) == 0
    assert table() == [
        ["student", "relu", "affine", "total"],
        ["<b>", "0", "2", "2"],
        ["'=1+1", "1", "0", "1"],
        ["ada", "1", "2", "3"],
        ["twice", "1", "", ""],
    ]
    assert "twice.ipynb, twice.py" in capsys.readouterr().err
    page = Path("results/feedback/_b_.html").read_text()
    assert "&lt;script&gt;" in page and "&lt;i&gt;" in page and "<script" not in page
    assert "ada" not in page
    overview = Path("results/overview.html").read_text()
    assert "backward: scale" in overview and "twice.ipynb, twice.py" in overview


@pytest.mark.parametrize("is_copy", [True, False])
def test_a_second_file_is_reported_even_if_it_changes_nothing(course, is_copy):
    course.write("class/ada.py", course.right)
    course.write("class/ada.ipynb", course.notebook(course.right if is_copy else "notes = 1"))
    grades = grade("assignment.py", "class")
    assert grades.results[0].total == 3
    assert "ada.py" in grades.notices[0] and "ada.ipynb" in grades.notices[0]


def test_an_export_of_the_notebook_is_no_second_version(course):
    course.write("class/ada/hw.ipynb", course.notebook("%pwd", *course.right.split("\n\n")))
    course.write("class/ada/hw.py", f"# In[1]:\nget_ipython().system('pwd')\n{course.right}")
    grades = grade("assignment.py", "class")
    assert grades.results[0].total == 3
    assert "hw.ipynb (not used), hw.py" in grades.notices[0]


def test_versions_that_differ_only_in_a_constant_are_held(course):
    for zero in (0, 1):
        source = course.right.replace("(x, 0)", "(x, Z)")
        course.write(f"class/ada/v{zero}.py", f"Z = {zero}\n{source}")
    grade("assignment.py", "class")
    assert table()[1] == ["ada", "", "2", ""]


def test_two_versions_of_a_helper_file_are_reported(course):
    course.write("class/ada/hw.py", "from utils import Z\n" + course.with_relu_doing("Z"))
    course.write("class/ada/utils.py", "Z = 0")
    course.write("class/ada/utils-1.py", "Z = 1")
    assert "utils-1.py (not used), utils.py" in grade("assignment.py", "class").notices[0]


@pytest.mark.parametrize("where", ["top", "function"])
def test_the_teacher_hears_of_a_package_that_is_not_installed(course, where):
    line = "from uninstalled.special import expit\n"
    source = (
        line + course.with_relu_doing("expit") if where == "top" else course.with_relu_doing(line)
    )
    course.write("class/ada.py", source)
    for _ in range(2):  # the second time it may have been installed
        grades = grade("assignment.py", "class")
        assert (grades.resumed, table()[1]) == (0, ["ada", "", "2", ""])
        assert "ada: Held (relu): The module uninstalled is neither installed" in grades.notices[0]


def test_only_what_changed_is_marked_again(course):
    course.write("class/ada.py", course.right)
    course.write("class/bob.py", "")
    assert grade("assignment.py", "class").resumed == 0
    with open("results/.journal.jsonl", "a") as journal:
        journal.write('\n["cut off by a crash", {"stu')
    course.write("class/bob.py", course.right)
    assert (grade("assignment.py", "class").resumed, table()[2][-1]) == (1, "3")
    assert grade("assignment.py", "class").resumed == 2
    assert grade("assignment.py", "class", fresh=True).resumed == 0
    course.write("assignment.py", course.assignment.read_text().replace("x.relu()", "x.tanh()"))
    assert (grade("assignment.py", "class").resumed, table()[2][-1]) == (0, "2")


def test_grades_changed_by_hand_are_not_lost(course):
    course.write("class/ada.py", course.right)
    grade("assignment.py", "class")
    course.write("results/grades.csv", "student,total\nada,2.5\n")
    assert "had been edited" in grade("assignment.py", "class").notices[0]
    assert table(next(Path("results/earlier").glob("grades-edited-*.csv")))[1] == ["ada", "2.5"]


def test_the_assignment_and_the_results_may_lie_among_the_submissions(course):
    course.write("ada.py", course.right)
    for _ in range(2):
        assert [result.student for result in grade("assignment.py", ".").results] == ["ada"]


def test_the_inputs_are_not_those_of_the_students_own_check(course):
    source = course.with_relu_doing("print(x[0, 0]); 1 / 0")
    course.write("class/ada.py", source)
    seen = [grade("assignment.py", "class", out).results[0].marks[0].printed for out in "ab"]
    assert seen[0] == seen[1] != course.check(source).marks[0].printed


def test_a_fault_of_the_grader_is_nobodys_zero(course, monkeypatch):
    course.write("class/ada.py", course.right)
    course.write("class/bob.py", course.right)
    mark = Marker.mark
    with monkeypatch.context() as patch:
        patch.setattr(Marker, "mark", lambda m, s: mark(m, s) if s.student == "bob" else 1 / 0)
        assert "ada: Held (relu, affine): The grader" in grade("assignment.py", "class").notices[0]
    assert table()[1:] == [["ada", "", "", ""], ["bob", "1", "2", "3"]]
    assert grade("assignment.py", "class").resumed == 1


def test_a_submission_that_trips_the_grader_is_left_to_the_teacher(course, monkeypatch):
    course.write("class/ada.py", course.right)
    course.write("class/bob.py", "")
    with monkeypatch.context() as patch:
        patch.setattr(marking, "judge_forward", None)
        assert "ada: Held (relu): relu needs" in grade("assignment.py", "class").notices[0]
    assert [row[-1] for row in table()] == ["total", "", "0"]
    assert (grade("assignment.py", "class").resumed, table()[1][-1]) == (1, "3")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("interruption", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_resumes(course, linux, interruption):
    course.assign(options="seconds=600")
    course.write("class/ada.py", course.right)
    sleep = "import os, time; open(f'pids {os.getpid()} {os.getppid()}', 'w'); time.sleep(600)"
    course.write("class/bob.py", course.with_relu_doing(sleep))
    course.write("results/grades.csv", "an earlier table")
    (jobs := course.folder / "jobs").mkdir()
    program = (  # a test runner in the background may have been started with SIGINT ignored
        "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "runpy.run_module('chalkgrad', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, "grade", "assignment.py", "class", "--jobs", "1"]
    environment = os.environ | {"TMPDIR": str(jobs)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as run:
        try:
            wait_until(lambda: finished() == 1 and list(jobs.glob("*/scratch/pids*")))
            pids = next(jobs.glob("*/scratch/pids*")).name.split()[1:]
            run.send_signal(getattr(signal, interruption))
            assert b"Traceback" not in run.communicate(timeout=120)[1]
        finally:
            run.kill()
    wait_until(lambda: not any(map(is_running, pids)))
    assert not list(jobs.iterdir())
    assert Path("results/grades.csv").read_text() == "an earlier table"
    course.write("class/bob.py", course.right)
    assert grade("assignment.py", "class").resumed == 1
    assert [row[-1] for row in table()] == ["total", "3", "3"]


def test_dask_with_a_worker_lost_half_way(course):
    distributed = pytest.importorskip("distributed")
    slow = course.with_relu_doing("__import__('time').sleep(0.05)")
    for i in range(16):
        course.write(f"class/s{i:02}.py", slow.replace(".sum(", ".mean(") if i % 2 else slow)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", silence_logs=50, **options) as cluster,
        ThreadPoolExecutor(1) as thread,
    ):
        command = ["grade", "assignment.py", "class", "--scheduler", cluster.scheduler_address]
        run = thread.submit(main, command)
        wait_until(lambda: finished() >= 6 or run.done())
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert finished() < 16
        assert run.result() == 0
    assert [row[-1] for row in table()[1:]] == ["3", "1"] * 8


def test_the_example_gets_the_diagnoses_that_were_planted(capsys):
    assert main(["assignment", "."]) == 2  # this folder has an assignment.py of its own
    assert not Path("solution.py").exists()
    assert main(["assignment", "example"]) == 0
    os.chdir("example")
    assert main(["check", "assignment.py", "solution.py"]) == 0
    assert main(["check", "assignment.py", "starter.ipynb"]) == 1
    assert capsys.readouterr().out.count("not attempted") == 6

    assert main(["grade", "assignment.py", "submissions", "--sheet", "canvas-export.csv"]) == 0
    totals = ["20", "20", "15", "12", "15", "13", "13", "14", "19", "15"]
    assert [row[-1] for row in table("results/canvas.csv")[2:]] == totals
    results = grade("assignment.py", "submissions").results
    pool_mistake = results[3].marks[4].mistake
    assert pool_mistake in ("backward: mask", "backward: other")  # "other" is never a wrong name
    assert [[mark.mistake for mark in each.marks if mark.mistake] for each in results[2:9]] == [
        ["backward: scale", "backward: scale"],
        ["backward: scale", "backward: overwrite", pool_mistake],
        ["backward: transpose", "backward: flipped-kernel"],
        ["backward: mask", "backward: scale", "backward: swapped"],
        ["backward: upstream-ignored", "backward: overwrite", "syntax error"],
        ["raised an error", "forward: values"],
        ["autograd library"],
    ]
