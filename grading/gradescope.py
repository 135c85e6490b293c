"""Build a Gradescope autograder, and, run as a module inside it, mark one submission."""

import io
import json
import sys
import time
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..autograd import InputError
from ..files import write_atomically
from .assignment.loading import AssignmentFile
from .course import seed_from
from .marking.marker import Marker
from .results import Result, details, printable
from .sandbox.processes import Sandbox
from .sandbox.readable import PACKAGE_FOLDER
from .submissions.reading import read_one

REQUIREMENTS = (f"numpy~={np.__version__.rpartition('.')[0]}", "landlock>=1.0.0.dev5", "pyseccomp")


def build_autograder(assignment: Path, out: Path, requirements: Sequence[str] = ()) -> Path:
    """Write the zip. It carries this copy of chalkgrad, so that it marks as `grade` does here."""
    if out.suffix.lower() != ".zip":
        raise InputError(f"the autograder is a zip, so {out} should end in .zip.")
    file = AssignmentFile.read(assignment)
    loaded = file.run()
    Marker(loaded, 0, Sandbox("none"))  # a broken reference should fail here, not on Gradescope
    templates = Path(__file__).with_name("templates")
    contents = {
        "setup.sh": (templates / "setup.sh").read_text().encode(),
        "run_autograder": (templates / "run_autograder").read_text().encode(),
        "requirements.txt": "\n".join([*REQUIREMENTS, *requirements, ""]).encode(),
    }
    for path in _package_files(PACKAGE_FOLDER):
        contents[f"library/chalkgrad/{path.relative_to(PACKAGE_FOLDER).as_posix()}"] = (
            path.read_bytes()
        )
    for path in _teachers_modules(file.path.parent, loaded.allowed):
        contents[path.relative_to(file.path.parent).as_posix()] = path.read_bytes()
    contents["assignment.py"] = file.source

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            member = zipfile.ZipInfo(name)
            member.create_system = 3  # Unix, or else the permissions below are not read
            member.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return write_atomically(out, buffer.getvalue())


def _package_files(package: Path) -> Iterator[Path]:
    """The Python files of a package. In a checkout, that leaves out the tests and the docs."""
    yield from sorted(package.glob("*.py"))
    for marker in sorted(package.glob("*/__init__.py")):
        yield from _package_files(marker.parent)


def _teachers_modules(folder: Path, allowed: dict[str, str]) -> Iterator[Path]:
    """The modules beside the assignment that it imported, or that it allows students to."""
    for name in {*sys.modules, *allowed} - {"chalkgrad"}:
        if name.isidentifier() and (folder / f"{name}.py").is_file():
            yield folder / f"{name}.py"
        elif name.isidentifier() and (folder / name / "__init__.py").is_file():
            yield from _package_files(folder / name)


def mark_submission(root: Path) -> None:
    """Mark `root/submission`, and write `root/results/results.json`."""
    start = time.monotonic()
    source, results = root / "source", root / "results"
    results.mkdir(exist_ok=True)
    assignment = AssignmentFile.read(source / "assignment.py").run()
    submission = read_one(root / "submission")
    # The container holds one student's work and is then thrown away. If it offers no sandbox,
    # it is enough to keep that student from the assignment's files and from the score.
    sandbox = Sandbox.of_this_system(source / "assignment.py", results).or_else("nobody")
    if sandbox.confinement == "nobody":
        print("This container has no sandbox: the student's code runs as the user nobody.")
        for private in (source / "assignment.py", source / "library", results):
            private.chmod(0o700)
    result = Marker(assignment, seed_from([submission]), sandbox).mark(submission)
    report = _as_json(result) | {"execution_time": round(time.monotonic() - start)}
    write_atomically(results / "results.json", json.dumps(report, indent=1))


def _as_json(result: Result) -> dict[str, Any]:
    tests = [
        {
            "name": mark.exercise,
            "score": mark.score or 0,
            "max_score": mark.points,
            "status": "failed" if mark.mistake else "passed",
            "output": printable(details(mark)) or "Correct.",
            "output_format": "text",
        }
        for mark in result.marks
    ]
    score = sum(test["score"] for test in tests)
    return {
        "score": score,
        "output": printable(result.notes()),
        "output_format": "text",
        "tests": tests,
    }


if __name__ == "__main__":
    mark_submission(Path(sys.argv[1]))
