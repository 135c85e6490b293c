"""Mark one submission inside Gradescope's container, within its memory and its time."""

import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...files import write_atomically
from ..assignment.loading import Assignment, AssignmentFile
from ..course import seed_from
from ..marking.marker import Marker
from ..results import Mark, Result, details, printable
from ..sandbox.processes import MEGABYTE, Sandbox
from ..sandbox.readable import whole_import
from ..submissions.reading import read_one

MEMORY_MB, MINUTES = 768, 10  # what a container has unless the teacher asks for more
RESERVED_MB = 96  # for the fork server, and for Python and NumPy in the child
TIME_SHARE = 0.8  # the rest is for starting the container, and for writing the results


def mark_submission(root: Path) -> None:
    """Mark `root/submission`, and write `root/results/results.json`."""
    import resource

    start = time.monotonic()
    source, results = root / "source", root / "results"
    results.mkdir(exist_ok=True)
    settings = json.loads((source / "settings.json").read_text())
    path = source / "course" / settings["assignment"]
    os.chdir(path.parent)
    assignment = AssignmentFile.read(path).run()
    submission = read_one(root / "submission")
    # The container holds one student's work and is then thrown away. If it offers no sandbox,
    # it is enough to keep that student from the assignment's files and from the score.
    sandbox = Sandbox.of_this_system(path, results).or_else("nobody")
    if sandbox.confinement == "nobody":
        print("This container has no sandbox: the student's code runs as the user nobody.")
        results.chmod(0o700)
        _hide(source, assignment)
    marker = Marker(assignment, seed_from([submission]), sandbox)
    used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    marker.sandbox = replace(
        sandbox,
        deadline=start + settings["minutes"] * 60 * TIME_SHARE,
        max_memory=max((settings["memory_mb"] - RESERVED_MB) * MEGABYTE - used, 16 * MEGABYTE),
    )
    result = marker.mark(submission)
    for hold in result.holds():
        print(printable(hold))  # Gradescope shows this to the teacher
    report = _as_json(result) | {"execution_time": round(time.monotonic() - start)}
    write_atomically(results / "results.json", json.dumps(report, indent=1))


def _hide(folder: Path, assignment: Assignment) -> None:
    """Close all that is in `folder` to other users, but for the modules that students may use."""
    allowed = list(map(whole_import, assignment.allowed.values()))
    for path in set(folder.iterdir()) - set(allowed):
        if any(module.is_relative_to(path) for module in allowed):
            _hide(path, assignment)
        else:
            path.chmod(0o700)


def _as_json(result: Result) -> dict[str, Any]:
    held = [mark.exercise for mark in result.marks if mark.is_held]
    warning = f"HELD for your teacher, and not yet in this score: {', '.join(held)}.\n\n"
    return {
        "score": sum(mark.score or 0 for mark in result.marks),  # Gradescope takes no empty total
        "output": printable(warning * bool(held) + result.notes()),
        "output_format": "text",
        "extra_data": {"held": held},
        "tests": list(map(_as_test, result.marks)),
    }


def _as_test(mark: Mark) -> dict[str, Any]:
    test = {
        "name": mark.exercise,
        "status": "failed" if mark.mistake else "passed",
        "output": printable(details(mark)) or "Correct.",
        "output_format": "text",
    }
    if mark.is_held:
        return test | {"name": f"{mark.exercise} (HELD for your teacher)", "tags": ["held"]}
    return test | {"score": mark.score, "max_score": mark.points}


if __name__ == "__main__":
    mark_submission(Path(sys.argv[1]))
