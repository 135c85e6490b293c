"""A command that is typed wrongly says how to type it."""

from pathlib import Path

import pytest

from chalkgrad import __version__
from chalkgrad.cli.main import main


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("check hw.py", "chalkgrad check hw.py FILE"),
        ("assignment --hand-out hw.py", "assignment FOLDER --hand-out FILE"),
    ],
)
def test_a_missing_argument_is_named(words, said, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("hw.py").write_text("from chalkgrad.grading import Exercise\nEXERCISES = []\n")
    assert main(words.split()) == 2
    assert said in capsys.readouterr().err


def test_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"chalkgrad {__version__}\n"
