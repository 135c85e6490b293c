"""From a lesson's source, a jupytext percent file, to its notebook."""

import re
from pathlib import Path
from typing import Any

from ..autograd import ChalkgradError
from ..installing import install_cell

LESSONS = sorted(Path(__file__).parent.glob("[0-9][0-9]_*.py"))
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def read_notebook(source: Path) -> Any:
    """A percent file as an nbformat notebook, which is the same at every reading."""
    try:
        import jupytext
    except ImportError:
        raise ChalkgradError(
            "writing notebooks needs jupytext. Install it: pip install jupytext"
        ) from None
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = {"kernelspec": KERNEL}
    for position, cell in enumerate(notebook.cells):
        cell.id = f"cell-{position}"
        cell.metadata.pop("lines_to_next_cell", None)
        cell.source = re.sub(r"  # noqa: .*", "", cell.source)  # for the linter, not the student
    return notebook


def exercise_in(cell: Any) -> str | None:
    """The number of the exercise that a cell has marked, if it has one."""
    call = re.search(r'^mark\(\s*"([\d.]+)"', cell.source, re.MULTILINE)
    return call[1] if call and cell.cell_type == "code" else None


def solutions_to(lesson: Path) -> dict[str, str]:
    """The code that solves each of a lesson's exercises, by its number."""
    cells = read_notebook(lesson.parent / "solutions" / lesson.name).cells
    return {number: cell.source for cell in cells if (number := exercise_in(cell))}


def notebook_text(lesson: Path, *, solved: bool = False, source: str | None = None) -> str:
    """The text of a lesson's .ipynb file. If `solved`, its exercises are filled in. Its first code
    cell installs chalkgrad from `source` where it is missing."""
    notebook = read_notebook(lesson)
    if solved:
        solutions = solutions_to(lesson)
        for cell in notebook.cells:
            if number := exercise_in(cell):
                cell.source = solutions[number]
    import nbformat  # comes with jupytext

    installer = nbformat.v4.new_code_cell(install_cell(source), id="install")
    installer.metadata["jupyter"] = {"source_hidden": True}  # only its first line is in sight
    first = next(i for i, cell in enumerate(notebook.cells) if cell.cell_type == "code")
    notebook.cells.insert(first, installer)
    return nbformat.writes(notebook) + "\n"
