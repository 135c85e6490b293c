"""`chalkgrad demo`, and the frame around every command."""

import re
from xml.etree import ElementTree

import pytest

from chalkgrad.cli.main import COMMANDS, main


def test_the_demo_trains_checks_draws_and_diagnoses(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert float(re.search(r"held-out images: ([\d.]+)%", printed)[1]) >= 95
    assert "Gradient check passed" in printed and "db is 4 times too small" in printed
    number = int(re.search(r"failed. The mistake is on line (\d+) of planted_bug.py", printed)[1])
    assert "dout.mean" in (tmp_path / "planted_bug.py").read_text().splitlines()[number - 1]
    assert "logits" in "".join(ElementTree.parse(tmp_path / "graph.svg").getroot().itertext())
    assert "softmax(logits)" in (tmp_path / "steps.txt").read_text("utf-8")
    assert "<svg" in (tmp_path / "steps.html").read_text("utf-8")


def test_a_users_mistake_is_one_line(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert main(["demo", "--out", str(tmp_path / "taken")]) == 2
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    assert stop.value.code == 0 and f"chalkgrad {command}" in capsys.readouterr().out
