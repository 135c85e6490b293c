"""`check` one solution, or `grade` a whole class."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, Future, as_completed
from dataclasses import dataclass
from pathlib import Path

from ..autograd import InputError
from ..files import write_atomically
from .assignment.loading import AssignmentFile
from .marking.executors import Task, local_executor, mark_submission, versions_of
from .marking.marker import Marker
from .reports.folder import update_folder
from .reports.gradebook import Gradebook
from .reports.journal import Journal
from .reports.overrides import TITLES, overridden, read_overrides, unread_overrides
from .reports.pages import feedback_page, overview_page, page_names
from .reports.spreadsheet import grades_csv, to_csv
from .results import Mark, Result
from .sandbox.processes import Sandbox, SandboxError, stop_children
from .submissions.copies import identical
from .submissions.kernel import read_kernel
from .submissions.reading import Submission, read_class, read_one

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Grades:
    """What `grade` found and wrote."""

    results: list[Result]
    resumed: int  # how many of them an earlier run had finished
    notices: list[str]  # what the teacher should look at
    files: list[Path]


def check(assignment: PathLike, solution: PathLike | None = None) -> Result:
    """Mark your own solution: a .py file, a notebook or a folder. Print the result to read it.

    In a notebook, leave `solution` out to mark the cells that have been run.

    The inputs are the same at every call. The sandbox is used where there is one, so that the
    code meets the rules that it will be graded under.
    """
    file = AssignmentFile.read(assignment)
    exercises = file.run()
    submission = read_kernel(file.path) if solution is None else read_one(Path(solution))
    if not submission.files:
        raise InputError(" ".join(submission.problems))
    return Marker(exercises, 0, Sandbox.of_this_system().or_else("none")).mark(submission)


def grade(
    assignment: PathLike,
    submissions: PathLike,
    out: PathLike = "results",
    *,
    gradebook: Gradebook | None = None,
    executor: Executor | None = None,
    jobs: int | None = None,
    unconfined: bool = False,
    fresh: bool = False,
    progress: bool = False,
) -> Grades:
    """Mark a class, and write the grades, the feedback and an overview into the folder `out`.

    Args:
        assignment: The Python file that defines EXERCISES.
        submissions: A folder, or a zip such as Canvas and Moodle give.
        out: Results already there are kept, if neither the submission nor the assignment changed.
            The scores in its `overrides.csv` replace ours.
        gradebook: A sheet from Canvas or Moodle, of which a filled-in copy is written.
        executor: Where to mark. By default, on this machine.
        jobs: How many submissions this machine marks at a time. By default, one for each core.
        unconfined: Run students' code outside the sandbox, with all of your rights.
        fresh: Mark everyone again.
        progress: Show a progress bar.
    """
    file, source, out = AssignmentFile.read(assignment), Path(submissions), Path(out)
    loaded = file.run()
    if source.resolve() == out.resolve():
        raise InputError("the results need a folder of their own, apart from the submissions.")
    if jobs is not None and (jobs < 1 or executor):
        raise InputError("jobs must be 1 or more, and is for marking on this machine only.")
    if gradebook:
        gradebook.check(loaded.points, out)
    handed_in, strays = read_class(source, leave_out=(file.path, out))
    points = {exercise.name: exercise.points for exercise in loaded.exercises}
    overrides = read_overrides(out, [each.student for each in handed_in], points)
    private = (file.path, source, out, *([gradebook.path] if gradebook else []))
    sandbox = Sandbox("none") if unconfined else Sandbox.of_this_system(*private)
    if executor is None:
        _require(sandbox)

    journal = Journal(out / ".journal.jsonl")
    seed = journal.records.get("seed", seed_from(handed_in))
    task = Task(file, seed, sandbox, os.urandom(8).hex(), versions_of(loaded))
    fingerprint = task.marker.fingerprint()
    (out / "feedback").mkdir(parents=True, exist_ok=True)
    journal.add("seed", seed)
    if not (out / "overrides.csv").exists():
        write_atomically(out / "overrides.csv", to_csv([TITLES]))
    keys = {each.digest: f"{fingerprint} {each.digest}" for each in handed_in}
    waiting = [each for each in handed_in if fresh or not journal.is_settled(keys[each.digest])]
    with contextlib.nullcontext(executor) if executor else local_executor(jobs) as workers:
        _mark_all(task, waiting, workers, journal, keys, progress)
    marked = (journal.result(keys[each.digest]) for each in handed_in)
    results = [overridden(each, overrides.get(each.student, [])) for each in marked]

    notices = [*_notices(handed_in, results), *_outdated_overrides(handed_in, results, journal)]
    notices += unread_overrides(out)
    notices += [f"{name} is nobody's .py file or notebook, and was passed over." for name in strays]
    tables = {"grades.csv": grades_csv(results)}
    if gradebook:
        tables[gradebook.output_name], unmatched = gradebook.filled(handed_in, results)
        notices = unmatched + notices
    pages = page_names([each.student for each in results])
    feedback = {
        f"feedback/{page}": feedback_page(loaded.title, result).encode()
        for result, page in zip(results, pages)
    }

    def overview(notices: list[str]) -> dict[str, bytes]:
        return {"overview.html": overview_page(loaded.title, results, pages, notices).encode()}

    if changes := update_folder(out, tables | feedback | overview(notices), journal):
        notices = changes + notices  # the overview lists these too
        update_folder(out, tables | feedback | overview(notices), journal)
    files = [*(out / name for name in tables), out / "overview.html", out / "feedback"]
    return Grades(results, len(handed_in) - len(waiting), notices, files)


def seed_from(submissions: list[Submission]) -> int:
    """A seed that repeats for the same class, but that no student can know in advance.

    Students hold the assignment file. With a fixed seed they could hand in a table of answers.
    """
    digests = "".join(sorted(each.digest for each in submissions))
    return int.from_bytes(hashlib.sha256(digests.encode()).digest()[:8])


def _notices(submissions: list[Submission], results: list[Result]) -> Iterator[str]:
    held: dict[str, list[str]] = {}
    for result in results:
        for hold in result.holds() if result.total is None else ():
            held.setdefault(hold, []).append(result.student)
    yield from (f"{', '.join(students)}: {hold}" for hold, students in held.items())
    yield from (f"{each.student}: {problem}" for each in results for problem in each.problems)
    if len(submissions) == 1 and len(files := list(submissions[0].files)) > 1:
        yield (
            f"All files ({', '.join(files[:5])}) were taken as the work of one student, "
            f"{submissions[0].student}. If not, give each student a file or folder of their own."
        )
    # Those who earned nothing have usually handed in the starter, untouched.
    earners = (each for each, result in zip(submissions, results) if result.total != 0)
    for students in identical(earners):
        yield f"These handed in identical code: {', '.join(students)}."


def _outdated_overrides(
    submissions: list[Submission], results: list[Result], journal: Journal
) -> Iterator[str]:
    for submission, result in zip(submissions, results):
        for override in result.overrides:
            key = f"override {json.dumps([result.student, *override])}"
            if key not in journal.records:
                journal.add(key, submission.digest)
            if journal.records[key] != submission.digest:
                yield (
                    f"{result.student}: their work has changed since your override of "
                    f"{override.exercise}, which still counts. Change or remove its row."
                )


def _require(sandbox: Sandbox) -> None:
    try:
        sandbox.verify()
    except SandboxError as error:
        if sandbox.confinement == "none":
            raise
        raise SandboxError(
            f"there is no working sandbox here ({error}), so students' code could read and change "
            "your files. Grade on macOS, on Linux 5.13 or later with Landlock and libseccomp, or "
            "on Windows inside WSL2. In a machine that you can throw away, pass --unconfined."
        ) from None


def _mark_all(
    task: Task,
    submissions: list[Submission],
    executor: Executor,
    journal: Journal,
    keys: dict[str, str],
    progress: bool,
) -> None:
    """Save each result as it arrives. One that fails is held, and the others go on."""
    from tqdm import tqdm

    futures = {executor.submit(mark_submission, task, each): each for each in submissions}
    done = len(keys) - len(submissions)
    try:
        with tqdm(total=len(keys), initial=done, unit=" submissions", disable=not progress) as bar:
            for future in as_completed(futures):
                submission = futures[future]
                journal.add_result(keys[submission.digest], _outcome(future, submission, task))
                bar.update()
    except BaseException:
        for future in futures:
            future.cancel()
        stop_children()
        if progress:
            print("What is marked is saved: run this again to go on.", file=sys.stderr)
        raise


def _outcome(future: Future[Result], submission: Submission, task: Task) -> Result:
    try:
        return future.result()
    except Exception as error:
        reason = f"The grader failed ({type(error).__name__}: {str(error)[:300]}). Mark again."
    exercises = task.marker.assignment.exercises
    marks = tuple(Mark.held(each.name, each.points, "not marked", reason) for each in exercises)
    return Result(submission.student, marks, (), submission.problems)
