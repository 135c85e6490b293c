"""`check` one solution, or `grade` a whole class."""

import contextlib
import hashlib
import os
import sys
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass
from pathlib import Path

from ..autograd import ChalkgradError, InputError
from ..files import write_atomically
from .assignment.loading import AssignmentFile
from .marking.executors import Task, local_executor
from .marking.marker import Marker
from .reports.gradebook import Gradebook
from .reports.journal import Journal
from .reports.pages import feedback_page, overview_page, page_names
from .reports.spreadsheet import grades_csv
from .results import Result
from .sandbox.processes import Sandbox, SandboxError, stop_children
from .submissions.reading import Submission, read_class, read_one

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Grades:
    """What `grade` found and wrote."""

    results: list[Result]
    resumed: int  # how many of them an earlier run had finished
    notices: list[str]  # what the teacher should look at
    files: list[Path]


def check(assignment: PathLike, solution: PathLike) -> Result:
    """Mark your own solution: a .py file, a notebook or a folder. Print the result to read it.

    The inputs are the same at every call. The sandbox is used where there is one, so that the
    code meets the rules that it will be graded under.
    """
    file = AssignmentFile.read(assignment)
    exercises = file.run()
    submission = read_one(Path(solution))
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
    private = (file.path, source, out, *([gradebook.path] if gradebook else []))
    sandbox = Sandbox("none") if unconfined else Sandbox.of_this_system(*private)
    if executor is None:
        _require(sandbox)

    journal = Journal(out / ".journal.jsonl")
    seed = journal.records.get("seed", seed_from(handed_in))
    task = Task(file, seed, sandbox, run=os.urandom(8).hex())
    fingerprint = task.marker.fingerprint()
    (out / "feedback").mkdir(parents=True, exist_ok=True)
    journal.add("seed", seed)
    keys = {each.digest: f"{fingerprint} {each.digest}" for each in handed_in}
    waiting = [each for each in handed_in if fresh or not journal.is_settled(keys[each.digest])]
    with contextlib.nullcontext(executor) if executor else local_executor(jobs) as workers:
        _mark_all(task, waiting, workers, journal, keys, progress)
    results = [journal.result(keys[each.digest]) for each in handed_in]

    notices = [f"{each.student}: {hold}" for each in results for hold in each.holds()]
    notices += [f"{each.student}: {problem}" for each in results for problem in each.problems]
    notices += [f"{name} is nobody's .py file or notebook, and was passed over." for name in strays]
    tables = {"grades.csv": grades_csv(results)}
    if gradebook:
        tables[gradebook.output_name], unmatched = gradebook.filled(handed_in, results)
        notices += unmatched
    for name, content in tables.items():
        notices += _write_table(out / name, content, journal)
    pages = page_names([each.student for each in results])
    for result, page in zip(results, pages):
        _write_if_changed(out / "feedback" / page, feedback_page(loaded.title, result).encode())
    write_atomically(out / "overview.html", overview_page(loaded.title, results, pages, notices))
    files = [*(out / name for name in tables), out / "overview.html", out / "feedback"]
    return Grades(results, len(handed_in) - len(waiting), notices, files)


def seed_from(submissions: list[Submission]) -> int:
    """A seed that repeats for the same class, but that no student can know in advance.

    Students hold the assignment file. With a fixed seed they could hand in a table of answers.
    """
    digests = "".join(sorted(each.digest for each in submissions))
    return int.from_bytes(hashlib.sha256(digests.encode()).digest()[:8])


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
    """Save each result as it arrives. One that fails does not keep the others from finishing."""
    from tqdm import tqdm

    futures = {executor.submit(task.mark, each): each for each in submissions}
    failures = []
    done = len(keys) - len(submissions)
    try:
        with tqdm(total=len(keys), initial=done, unit=" submissions", disable=not progress) as bar:
            for future in as_completed(futures):
                if error := future.exception():
                    failures.append((futures[future].student, error))
                else:
                    journal.add_result(keys[futures[future].digest], future.result())
                bar.update()
    except BaseException:
        for future in futures:
            future.cancel()
        stop_children()
        if progress:
            print("What is marked is saved: run this again to go on.", file=sys.stderr)
        raise
    if failures:
        student, error = failures[0]
        raise ChalkgradError(
            f"{len(failures)} of {len(keys)} submissions could not be marked; for {student}, "
            f"{type(error).__name__}: {error}. The rest are saved: run this again to go on."
        ) from error


def _write_table(path: Path, content: bytes, journal: Journal) -> list[str]:
    """Teachers change grades by hand, so a table that is not as we wrote it is first set aside."""
    notices = []

    def key(table: bytes) -> str:
        return f"wrote {hashlib.sha256(table).hexdigest()}"

    journal.add(key(content), path.name)
    if path.is_file() and key(earlier := path.read_bytes()) not in journal.records:
        copy = path.with_stem(f"{path.stem}-edited-{key(earlier)[-6:]}")
        write_atomically(copy, earlier)
        notices.append(f"{path.name} had been edited. That version is kept as {copy.name}.")
    write_atomically(path, content)
    return notices


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
