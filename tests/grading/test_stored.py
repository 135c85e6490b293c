"""A results folder that an earlier release wrote still opens."""

import shutil
from pathlib import Path

from chalkgrad.grading import grade
from chalkgrad.grading.reports.journal import Journal

STORED = Path(__file__).parents[1] / "stored" / "results_version_1"


def test_version_1_opens_whole_and_keeps_its_seed(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "course")
    out = folder / "results"
    stored, table = Journal(out / ".journal.jsonl"), (out / "grades.csv").read_text()
    keys = [key for key, value in stored.records.items() if isinstance(value, dict)]
    results = sorted(map(stored.result, keys), key=lambda result: result.student)
    assert [(result.student, result.total) for result in results] == [("right", 3), ("wrong", 1)]

    # With a late student, a seed that was drawn afresh would be another.
    shutil.copy(folder / "submissions/right.py", folder / "submissions/z_late.py")
    grades = grade(folder / "assignment.py", folder / "submissions", out, unconfined=True)

    assert Journal(out / ".journal.jsonl").records["seed"] == 10623446538301358837
    assert [each.total for each in grades.results] == [3, 1, 3]
    assert (out / "grades.csv").read_text() == table + "z_late,1,2,3\n"
    # That format did not record its pages, so any of them may hold a teacher's comment.
    kept = {page.read_bytes() for page in out.rglob("*.html")}
    assert {page.read_bytes() for page in STORED.rglob("*.html")} <= kept


def test_version_2_keeps_its_seed_its_overrides_and_its_record_of_what_it_wrote(tmp_path):
    folder = shutil.copytree(STORED.with_name("results_version_2"), tmp_path / "course")
    out = folder / "results"
    seed = Journal(out / ".journal.jsonl").records["seed"]
    (folder / "submissions/right.py").unlink()
    grades = grade(folder / "assignment.py", folder / "submissions", out, unconfined=True)

    assert Journal(out / ".journal.jsonl").records["seed"] == seed
    assert [(each.student, each.total) for each in grades.results] == [("wrong", 1.5)]
    assert not (out / "feedback/right.html").exists() and not (out / "earlier").exists()
