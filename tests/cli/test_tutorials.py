import sys

import pytest

from chalkgrad.cli import tutorials
from chalkgrad.cli.main import main
from chalkgrad.tutorials.notebooks import LESSONS

pytest.importorskip("jupytext")
nbformat = pytest.importorskip("nbformat")


@pytest.fixture
def two_lessons(monkeypatch):
    monkeypatch.setattr(tutorials, "LESSONS", LESSONS[:2])


def cells(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    return [cell.source for cell in notebook.cells]


def test_every_lesson_is_written_and_no_solution(tmp_path):
    folder = tmp_path / "my course" / "notebooks"
    assert main(["tutorials", str(folder)]) == 0
    written = sorted(folder.iterdir())
    assert [int(path.name[:2]) for path in written] == list(range(1, 15))
    for number, path in enumerate(written, 1):
        assert cells(path)[0].startswith(f"# {number}. ")
        assert "noqa" not in "".join(cells(path))
    assert "du_dx = ..." in "".join(cells(written[0]))


def test_solved_copies_differ_in_their_exercises_only(tmp_path, two_lessons):
    assert main(["tutorials", str(tmp_path), "--solutions"]) == 0
    name = "01_derivatives.ipynb"
    pairs = zip(cells(tmp_path / name), cells(tmp_path / "solutions" / name), strict=True)
    solved = [after for before, after in pairs if before != after]
    assert [cell.splitlines()[-1][:10] for cell in solved] == [f'mark("1.{n}"' for n in (1, 2, 3)]
    assert not any("..." in cell or "NotImplementedError" in cell for cell in solved)


def test_work_is_kept_and_what_is_missing_comes_back(tmp_path, capsys, two_lessons):
    main(["tutorials", str(tmp_path)])
    first, second = sorted(tmp_path.iterdir())
    fresh = second.read_bytes()
    first.write_text("my work")
    second.unlink()
    assert main(["tutorials", str(tmp_path)]) == 0
    assert first.read_text() == "my work" and second.read_bytes() == fresh
    assert f"kept  {first}" in capsys.readouterr().out


def test_a_file_is_no_folder(tmp_path, capsys, two_lessons):
    file = tmp_path / "notes.txt"
    file.write_text("my notes")
    assert main(["tutorials", str(file)]) == 2
    assert "is a file" in capsys.readouterr().err and file.read_text() == "my notes"


def test_without_jupytext_it_says_what_to_install(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "jupytext", None)
    assert main(["tutorials", str(tmp_path / "course")]) == 2
    assert "pip install jupytext" in capsys.readouterr().err
    assert not (tmp_path / "course").exists()
