"""Worksheets: fair numbers, a right key, and rosters as people save them."""

import re

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad.cli.main import main
from chalkgrad.cli.roster import read_roster
from chalkgrad.expressions.parser import Expression
from chalkgrad.viz.worksheets import Exercise, deal, invent


def make(folder, *words):
    assert main(["worksheet", *words, "--out", str(folder / "w.html")]) == 0
    return [(folder / name).read_text(encoding="utf-8") for name in ("w.html", "w-key.html")]


def words_of(page):
    return re.sub(r"<style>.*?</style>|<[^>]*>|\s|&ensp;", "", page, flags=re.DOTALL)


@pytest.mark.parametrize("level", [1, 2, 3])
def test_invented_problems_are_round_and_their_answers_right(level):
    exercises = invent(7, level, seed=level)
    for exercise, problem in zip(exercises, deal(exercises, [None], 0)[0].problems):
        assert any(problem.gradients[node].any() for node in problem.inputs)
        for node in problem.inputs:
            gradient = np.asarray(problem.gradients[node])
            assert (gradient * 2 % 1 == 0).all()
            for place in np.ndindex(gradient.shape):
                for step in (1e-6, -1e-6):  # each side alone: there is no kink
                    moved = {name: value.copy() for name, value in problem.given.items()}
                    moved[node.name][place] += step
                    slope = (exercise.compute(moved).item() - problem.result.item()) / step
                    assert slope == pytest.approx(gradient[place], abs=1e-2)


def test_variants_differ_and_a_late_student_changes_no_other():
    exercises, names = invent(1, 1, 0), [f"student {n}" for n in range(30)]
    solutions = [sheet.problems[0].solution for sheet in deal(exercises, names, 5)]
    assert len(set(solutions)) == 30
    assert [sheet.problems[0].solution for sheet in deal(exercises, names[:-1], 5)] == solutions[
        :-1
    ]


def test_the_seed_decides(tmp_path):
    first, again, other = (make(tmp_path, "--problems", "1", "--seed", seed) for seed in "112")
    assert first == again
    assert first[0] != other[0]


def test_only_the_key_has_the_answers(tmp_path):
    sheet, key = map(words_of, make(tmp_path, "(w*x + b)^2", "w=7", "x=3", "b=-8"))
    assert "L=(w·x+b)2atw=7,x=3,b=−8" in sheet
    assert all(answer in key for answer in ("L=169", "∂L∂w=78", "∂L∂x=182"))
    assert not any(answer in sheet for answer in ("169", "78", "182", "21", "26"))


def test_a_fork_is_drawn_as_a_fork(tmp_path):
    assert "shared" not in words_of(make(tmp_path, "x*y + x")[0])


def test_a_roster_gives_each_student_a_sheet(tmp_path):
    (tmp_path / "class.txt").write_text("Ada\n<script>x</script>\nAda\n", encoding="utf-8")
    pages = make(tmp_path, "-log(p)*sum(v)", "v=[?,1]", "--roster", str(tmp_path / "class.txt"))
    assert pages[0].count("<article>") == 3
    for page in pages:
        assert "Ada (2)" in page
        assert "<script" not in page


@pytest.mark.parametrize(
    "content",
    [
        "Ada Lovelace\nÉmile Borel",
        "First name,Last name,Points\nAda,Lovelace,1\nÉmile,Borel,2\nTotal,,3\n",
        "\ufeffName\r\n Ada  Lovelace\r\n\r\nE\u0301mile Borel\r\n",
        "Class of 27\n\nID;FULL NAME;Grade\n1;Ada Lovelace;1,5\n;;\n2;Émile Borel;2\n",
        "Surname\tFirst name\nLovelace\tAda\nBorel\tÉmile\n",
        'Student,ID\n    Points Possible,\nAda Lovelace,1\nÉmile Borel,2\n"Student, Test",3\n',
    ],
)
def test_rosters(tmp_path, content):
    (tmp_path / "class.csv").write_bytes(content.encode())
    assert read_roster(tmp_path / "class.csv") == ["Ada Lovelace", "Émile Borel"]


@pytest.mark.parametrize(
    ("content", "mend"),
    [
        (b"Ada,4711,B+\n", "Call that column Name"),
        (bytes(range(256)), "CSV UTF-8"),
        (b"Name\n\n", "no student"),
    ],
)
def test_bad_rosters(tmp_path, content, mend):
    (tmp_path / "class.csv").write_bytes(content)
    with pytest.raises(cg.InputError, match=mend):
        read_roster(tmp_path / "class.csv")


@pytest.mark.parametrize(
    ("words", "mend"),
    [
        ("--out w.pdf", "print it from a browser"),
        ("--problems 0", "from 1 to 30"),
        ("--students 0", "from 1 to"),
        ("x^2 x=1 --students 3", "Leave some out"),
        ("x^2 --level 1", "invented"),
        ("log(-x^2)", "values of your own"),
        ("x", "nothing to compute"),
        ("2x x=[?,?]", "sum(...)"),
        ("x" + "*x" * 50, "a page holds"),
    ],
)
def test_mistakes_write_nothing(tmp_path, monkeypatch, capsys, words, mend):
    monkeypatch.chdir(tmp_path)
    assert main(["worksheet", *words.split()]) == 2
    assert mend in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "stated"),
    [
        ("h=relu(u*x+c);L=(w*h-y)^2 --wrt w", "h=relu(u·x+c),L=(w·h−y)2"),
        ("u*v+w^2 u=2 v=4 --wrt w", "L=u·v+w2"),
        (f"sum(x^2) x={list(range(1, 17))}", "x=[12345678910111213141516]"),
    ],
)
def test_the_problem_is_stated_as_it_was_typed(tmp_path, words, stated):
    assert stated in words_of(make(tmp_path, *words.split())[0])


def test_the_class_key_has_the_local_gradients(tmp_path):
    key = words_of(make(tmp_path, "z = w*x; L = z^2", "w=7", "--students", "2")[1])
    assert key.count("∂z∂x=7") == key.count("∂L∂z=") / 2 == 2


def variants(text, count, **shapes):
    values = {name: np.full(shape, np.nan) for name, shape in shapes.items()}
    sheets = deal([Exercise(Expression(text).evaluate, values)], [*map(str, range(count))], 0)
    return [sheet.problems[0].given for sheet in sheets]


def test_no_variant_is_spared_the_work():
    for given in variants("sigmoid(w*x + b)", 20, w=(), x=(), b=()):
        assert given["w"] * given["x"] not in (0, -given["b"])


def test_an_open_label_is_one_of_the_classes():
    dealt = variants("cross_entropy(W@x, y)", 10, W=(3, 2), x=(2,), y=())
    assert {float(given["y"]) for given in dealt} == {0, 1, 2}


def test_open_probabilities_add_up_to_one():
    dealt = [given["p"] for given in variants("cross_entropy(z, p)", 4, z=(2, 3), p=(2, 3))]
    np.testing.assert_allclose(np.sum(dealt, axis=-1), 1)
    assert np.min(dealt) >= 0 and len({p.tobytes() for p in dealt}) > 1
