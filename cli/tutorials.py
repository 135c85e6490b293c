"""`chalkgrad tutorials`: write out the lessons as notebooks."""

import argparse
import os
from pathlib import Path

from ..files import write_atomically
from ..installing import SOURCE_HELP
from ..tutorials.notebooks import LESSONS, notebook_text
from .shell import quoted


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("folder", type=Path, help="where to write them; no file is overwritten")
    parser.add_argument(
        "--solutions", action="store_true", help="also write solved copies, to FOLDER/solutions"
    )
    parser.add_argument("--source", help=SOURCE_HELP)


def run(args: argparse.Namespace) -> int:
    """Write each notebook that is not there yet, and say how to open them."""
    folders = {args.folder: False} | ({args.folder / "solutions": True} if args.solutions else {})
    notebooks = {
        folder / f"{lesson.stem}.ipynb": notebook_text(lesson, solved=solved, source=args.source)
        for folder, solved in folders.items()
        for lesson in LESSONS
    }
    for folder in folders:
        if folder.exists() and not folder.is_dir():
            raise NotADirectoryError(f"{folder} is a file. Name a folder for the notebooks.")
        folder.mkdir(parents=True, exist_ok=True)
    kept = [path for path in notebooks if os.path.lexists(path)]
    for path, text in notebooks.items():
        if path not in kept:
            write_atomically(path, text)
        print(f"{'kept ' if path in kept else 'wrote'} {path}")
    if kept:
        print("No notebook was overwritten. For a fresh copy, rename yours and run this again.")
    print(f"Open them with: jupyter lab {quoted(args.folder)}")
    return 0
