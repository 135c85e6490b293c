"""A running notebook as a submission: the cells that its kernel has run, in that order."""

import re
import sys
import textwrap
from pathlib import Path

from ...autograd import InputError
from ..assignment.imports import own_file
from .reading import Cell, Submission


def read_kernel(assignment: Path) -> Submission:
    """The cells so far, and the student's own files that they import or `%run`."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell is None:
        raise InputError(
            'outside a notebook, name your file too: check("assignment.py", "solution.py").'
        )
    history = enumerate(shell.history_manager.input_hist_raw)
    cells = tuple(Cell(f"In [{n}]", textwrap.dedent(text)) for n, text in history if text.strip())
    # A cell that writes a file defines nothing itself, and the file is read below.
    cells = tuple(cell for cell in cells if not re.match(r"\s*%%(write)?file", cell.text))
    words = {word for cell in cells for word in re.findall(r"\w+", cell.text)}
    paths = {path.stem: path for path in Path.cwd().glob("*.py")}
    for name, module in list(sys.modules.items()):
        if file := own_file(module):
            paths[name + ".__init__" * (file.stem == "__init__")] = file
    files = {"notebook.ipynb": cells}
    waiting = sorted(words - {"chalkgrad", "chalkgrad_assignment"})
    for word in waiting:  # the list grows, as one file may import another
        for name, path in paths.items():
            if name.partition(".")[0] == word and path.resolve() != assignment:
                label = name.replace(".", "/") + ".py"
                files[label] = (Cell(label, text := path.read_text("utf-8-sig", "replace")),)
                waiting += sorted(set(re.findall(r"\w+", text)) - {*waiting, "chalkgrad"})
    return Submission("you", files)
