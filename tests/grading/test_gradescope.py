"""The autograder's zip, unpacked and run as Gradescope runs it."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from chalkgrad.cli.main import main
from chalkgrad.grading.gradescope import container
from chalkgrad.grading.sandbox.processes import Sandbox, SandboxError

pytestmark = pytest.mark.usefixtures("linux")


@pytest.fixture(autouse=True)
def in_the_course_folder(course, monkeypatch):
    monkeypatch.chdir(course.folder)


def unpack(course, submission, *options, head=""):
    course.write("assignment.py", head + course.assignment.read_text())
    assert main(["gradescope", "assignment.py", *options]) == 0
    with zipfile.ZipFile("autograder.zip") as archive:
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert not any("/tests/" in name for name in archive.namelist())
        archive.extractall("root/source")
    course.write("root/submission/mine.py", submission)


def run_script():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    subprocess.run(["bash", "source/run_autograder"], cwd="root", env={"PATH": path}, check=True)
    return json.loads(Path("root/results/results.json").read_text())


def run_here(course):
    container.mark_submission(course.folder / "root")
    return json.loads((course.folder / "root/results/results.json").read_text())


def test_the_zip_has_what_the_assignment_needs_and_writes_results(course):
    course.write("kit/sizes.py", "import tqdm\nROWS = 4")  # a folder with no __init__.py
    course.write("data/rows.txt", "4")
    course.write("solution.py", "")
    head = "import numpy, kit.sizes\nassert numpy.loadtxt('data/rows.txt') == kit.sizes.ROWS\n"
    unpack(course, course.right.replace(".sum(", ".mean("), "--require", "scipy", head=head)
    assert not list(Path("root").rglob("course/solution.py"))
    numpy, *others = Path("root/source/requirements.txt").read_text().split()
    assert {"scipy", "tqdm"} <= set(others)
    for version in ("2.1.0", np.__version__):  # the image's Python may be older than this one
        assert Requirement(numpy).specifier.contains(version, prereleases=True)
    for missing in ("jinja2", "chardet", "openpyxl"):  # the image has none of these
        course.write(f"root/source/library/{missing}.py", "raise ImportError")
    subprocess.run(["bash", "-n", "root/source/setup.sh"], check=True)
    results = run_script()
    keys = ("name", "score", "max_score", "status")
    found = [[test[key] for key in keys] for test in results["tests"]]
    assert (results["score"], found) == (1, [["relu", 1, 1, "passed"], ["affine", 0, 2, "failed"]])
    assert "db" in results["tests"][1]["output"]

    course.write("root/source/library/numpy.py", "import os; os.kill(os.getpid(), 9)")
    assert "HELD" in run_script()["output"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("open('../outside.txt').close()", "Move it into"),
        ("open(FOLDER + '/inside.txt').close()", "Path(__file__)"),
        ("__import__('os').stat('inside.txt')", "--include"),
    ],
)
def test_an_assignment_that_would_fail_there_is_refused(course, monkeypatch, capsys, line, said):
    course.write("outside.txt", "")
    folder = course.write("hw/inside.txt", "").parent
    course.write("hw/a.py", f"FOLDER = {str(folder)!r}\n{line}\n{course.assignment.read_text()}")
    monkeypatch.chdir(folder)
    assert main(["gradescope", "a.py"]) == 2
    assert said in capsys.readouterr().err and not Path("autograder.zip").exists()
    assert (main(["gradescope", "a.py", "--include", "inside.txt"]) == 0) == (said == "--include")


def test_our_memory_limit_strikes_before_the_containers(course):
    unpack(course, course.with_relu_doing("np.empty(700 * 2**20, 'u1')"))
    results = run_script()
    relu, affine = results["tests"]
    assert "score" not in relu and "HELD" in relu["name"] and "MB" in relu["output"]
    assert (affine["score"], results["extra_data"]) == (2, {"held": ["relu"]})


def test_results_are_written_before_the_time_is_up(course, monkeypatch):
    course.assign(options="seconds=3600")
    unpack(course, course.with_relu_doing("__import__('time').sleep(3600)"))
    monkeypatch.setattr(container, "TIME_SHARE", 0.002)
    assert run_here(course)["extra_data"] == {"held": ["relu", "affine"]}


def test_without_a_sandbox_the_student_is_not_root(course, monkeypatch):
    def fail(_):
        raise SandboxError("no Landlock")

    course.write("course_answers.py", "")
    source = "import os\n" + course.with_relu_doing("assert os.geteuid() != 0")
    unpack(course, source, head="import course_answers\n")
    monkeypatch.setattr(Sandbox, "verify", fail)
    assert run_here(course)["score"] == 3
    assert not (course.folder / "root/source/course").stat().st_mode & 0o077
