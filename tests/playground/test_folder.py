"""`chalkgrad site` harms no file of the user's, and says what it lacks."""

import pytest

from chalkgrad import InputError
from chalkgrad.cli.main import main
from chalkgrad.playground import building
from chalkgrad.playground.folder import LISTING, publish


def folder_of(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return path


def test_a_folder_that_holds_other_things_is_refused(tmp_path, capsys):
    folder_of(tmp_path, {"index.html": "mine"})
    assert main(["site", str(tmp_path), "--no-manual"]) == 2
    assert "holds other things, such as index.html" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_second_build_replaces_only_the_first(tmp_path):
    target = tmp_path / "site"
    publish(folder_of(tmp_path / "1", {"index.html": "1", "vendor/old.js": "1"}), target)
    folder_of(tmp_path, {"site/CNAME": "mine", "outside": "mine"})
    (target / LISTING).write_text((target / LISTING).read_text() + "\n../outside")
    publish(folder_of(tmp_path / "2", {"index.html": "2"}), target)
    assert not (target / "vendor/old.js").exists()
    with pytest.raises(InputError, match="overwrite your .*CNAME"):
        publish(folder_of(tmp_path / "3", {"index.html": "3", "CNAME": "3"}), target)
    kept = [(target / name).read_text() for name in ("index.html", "CNAME", "../outside")]
    assert kept == ["2", "mine", "mine"]


def test_the_command_says_what_it_lacks(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(building, "DOCS", tmp_path)  # as in a wheel, there are no docs
    assert main(["site", str(tmp_path / "site")]) == 2
    said = capsys.readouterr().err
    assert "needs npm" in said and "no manual" in said and not (tmp_path / "site").exists()
