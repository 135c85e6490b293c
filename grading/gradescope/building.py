"""Write the autograder's zip, and try it out before the teacher uploads it."""

import contextlib
import io
import json
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...autograd import InputError
from ...files import write_atomically
from ..assignment.loading import AssignmentFile
from ..sandbox.readable import PACKAGE_FOLDER
from .container import MEMORY_MB, MINUTES, RESERVED_MB
from .needs import packages_needed, try_out

_MAJOR, _MINOR = map(int, np.__version__.split(".")[:2])
# The teacher's NumPy where the image's Python can have it, and else the newest that it can.
NUMPY = f"numpy>=2.1,<{_MAJOR}.{_MINOR + 1}"
REQUIREMENTS = (NUMPY, "landlock>=1.0.0.dev5", "pyseccomp", "threadpoolctl", "cloudpickle")


def build_autograder(
    assignment: Path,
    out: Path,
    requirements: Sequence[str] = (),
    include: Sequence[Path] = (),
    *,
    memory_mb: int = MEMORY_MB,
    minutes: int = MINUTES,
) -> Path:
    """Write the zip. It carries this copy of chalkgrad, so that it marks as `grade` does here."""
    if out.suffix.lower() != ".zip":
        raise InputError(f"the autograder is a zip, so {out} should end in .zip.")
    if memory_mb < 2 * RESERVED_MB or minutes < 1:
        raise InputError(f"the container needs at least {2 * RESERVED_MB} MB and one minute.")
    file = AssignmentFile.read(assignment)
    loaded, read = try_out(file)
    course = _course_files(file, {*read, *include})
    _try_elsewhere(course, file.path.name)
    sources = [content for name, content in course.items() if name.endswith(".py")]
    packages = [*REQUIREMENTS, *packages_needed(sources, loaded.allowed), *requirements]

    scripts = Path(__file__).with_name("templates")
    settings = {"assignment": file.path.name, "memory_mb": memory_mb, "minutes": minutes}
    contents = {
        "setup.sh": (scripts / "setup.sh").read_text().encode(),
        "run_autograder": (scripts / "run_autograder").read_text().encode(),
        "requirements.txt": "\n".join([*dict.fromkeys(packages), ""]).encode(),
        "settings.json": json.dumps(settings).encode(),
    }
    contents |= {f"course/{name}": content for name, content in course.items()}
    for path in _package_files(PACKAGE_FOLDER):
        name = path.relative_to(PACKAGE_FOLDER).as_posix()
        contents[f"library/chalkgrad/{name}"] = path.read_bytes()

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


def _course_files(file: AssignmentFile, paths: set[Path]) -> dict[str, bytes]:
    """The assignment and what it reads, each by its path from the assignment's folder."""
    folder, contents = file.path.parent, {file.path.name: file.source}
    for path in sorted(paths):
        path = path.parent.resolve() / path.name
        if not path.is_relative_to(folder):
            raise InputError(
                f"{file.path.name} needs {path}, which Gradescope will not have. Move it into "
                f"{folder}."
            )
        for each in filter(Path.is_file, sorted(path.rglob("*"))) if path.is_dir() else [path]:
            contents.setdefault(each.relative_to(folder).as_posix(), each.read_bytes())
    return contents


def _try_elsewhere(course: dict[str, bytes], name: str) -> None:
    """An assignment that works only here should fail now, and not for every student."""
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        for path, content in course.items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(content)
        try:
            _, read = try_out(AssignmentFile.read(name))
        except InputError as error:
            raise InputError(
                f"the assignment fails away from its folder ({error}). Name each file that it "
                "needs with --include."
            ) from error
        if outside := [path for path in read if not path.is_relative_to(Path.cwd())]:
            raise InputError(
                f"{name} reads {min(outside)} by a path that Gradescope will not have. Write "
                f'Path(__file__).parent / "{min(outside).name}".'
            )
