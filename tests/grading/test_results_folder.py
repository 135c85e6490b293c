"""What a second run does to the results folder, and the scores that a teacher sets by hand."""

from pathlib import Path

import pytest

from chalkgrad.autograd import ChalkgradError, InputError
from chalkgrad.grading import Gradebook, grade

SHEET = 'Student,ID,Section,HW (8)\n"Doe, Ada",11,A,\n'
HEADER = "student,exercise,points,reason\n"


@pytest.fixture
def run(course, monkeypatch):
    monkeypatch.chdir(course.folder)
    course.write("class/doeada_11_1_hw.py", course.right.replace(".sum(", ".mean("))
    sheet = Gradebook(course.write("sheet.csv", SHEET))
    return lambda book=sheet: grade("assignment.py", "class", gradebook=book, unconfined=True)


def names():
    return {path.relative_to("results").as_posix() for path in Path("results").rglob("[!.]*.*")}


def test_a_comment_stays_on_its_page_until_the_marks_change(course, run):
    run()
    page = Path("results/feedback/doeada.html")
    page.write_bytes(page.read_bytes() + b"See me")
    assert not run().notices and b"See me" in page.read_bytes()
    course.write("class/doeada_11_1_hw.py", course.right)
    assert "doeada.html had been edited" in run().notices[0]
    assert b"See me" not in page.read_bytes()
    assert b"See me" in next(Path("results/earlier").iterdir()).read_bytes()


def test_nothing_stale_stays_and_nothing_of_the_teachers_goes(course, run):
    run()
    course.write("results/feedback/notes.html", "mine")
    course.write("class/doeada_12_2_hw.py", "")  # a namesake changes the name of Ada's page
    assert "canvas.csv was removed" in run(None).notices[0]
    pages = {f"feedback/{name}.html" for name in ("doeada_11_", "doeada_12_", "notes")}
    assert names() == {"grades.csv", "overrides.csv", "overview.html", *pages}


def test_a_table_that_is_open_in_excel(run, monkeypatch):
    def refuse(draft, target):
        raise PermissionError(13, "Access is denied", str(draft), None, str(target))

    run()
    Path("results/overrides.csv").write_text(HEADER + "doeada,relu,0,")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(ChalkgradError, match=r"grades\.csv.*close the file"):
        run()


def test_a_regrade_lasts_and_reaches_every_file(course, run):
    run()
    course.write("results/overrides.csv", typed := HEADER + "Doe Ada, Affine, 1.5, Close, <b>!\n")
    for _ in range(2):
        assert not run().notices
        assert Path("results/grades.csv").read_text().endswith("doeada,1,1.5,2.5\n")
    assert Path("results/canvas.csv").read_text().endswith("11,A,2.5\n")
    assert "Close, &lt;b&gt;!" in Path("results/feedback/doeada.html").read_text("utf-8")
    assert Path("results/overrides.csv").read_text() == typed
    course.write("class/doeada_11_1_hw.py", course.right)
    grades = run()
    assert grades.results[0].total == 2.5 and "changed since your override" in grades.notices[0]


def test_work_that_cannot_be_opened_is_held_until_the_teacher_decides(course, run):
    course.write("class/doeada_11_2_new.rar", "Rar!")
    assert "doeada: Held (affine)" in run().notices[0]
    assert Path("results/grades.csv").read_text().endswith("doeada,1,,\n")
    assert Path("results/canvas.csv").read_text() == SHEET
    course.write("results/overrides.csv", "Student;Exercise;Points;Reason\ndoeada;total;2,5;\n")
    assert run().results[0].total == 2.5


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("doada,relu,1,", "Did you mean 'doeada'"),
        ("doeada,rleu,1,", "Did you mean 'relu'"),
        ("doeada,affine,15,", "from 0 to 2"),
        ("doeada,affine,1,5,close", "Write 1.5"),
        ("doeada,relu,1,\ndoeada,relu,0,", "two such rows"),
    ],
)
def test_a_slip_in_the_overrides_stops_the_run(course, run, row, said):
    course.write("results/overrides.csv", HEADER + row)
    with pytest.raises(InputError, match=said):
        run()


def test_identical_submissions_are_listed_for_the_teacher_alone(course, run):
    course.write("class/bob.py", course.right)
    course.write("class/cy/hw.ipynb", course.notebook("# Mine", *course.right.split("\n\n")))
    for name in ("di", "ed"):
        course.write(f"class/{name}.py", "print('the starter')")
    assert run(None).notices == ["These handed in identical code: bob, cy."]
    assert "identical" not in Path("results/feedback/bob.html").read_text("utf-8")


def test_overrides_as_excel_leaves_them(course, run):
    openpyxl = pytest.importorskip("openpyxl")
    course.write("class/007.py", course.right)
    course.write("results/Overrides.CSV", HEADER + "7,relu,0.5,Late")
    book = openpyxl.Workbook()
    for row in (HEADER.strip().split(","), [7, "relu", 0.5, "Late"], ["doeada", "affine", 1, ""]):
        book.active.append(row)
    book.save("results/overrides.xlsx")
    course.write("results/overrides (1).csv", HEADER + "doeada,total,0,")
    grades = run(None)
    assert [result.total for result in grades.results] == [2.5, 2]
    assert [notice.partition(" was not read")[0] for notice in grades.notices] == [
        "overrides (1).csv"
    ]
