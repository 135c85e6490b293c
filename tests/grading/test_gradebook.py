"""Filling in Canvas's and Moodle's sheets, and keeping names from becoming formulas."""

import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalkgrad.autograd.support.errors import InputError
from chalkgrad.grading import Gradebook, Mark, Result
from chalkgrad.grading.reports.pages import page_names
from chalkgrad.grading.reports.spreadsheet import grades_csv
from chalkgrad.grading.submissions.reading import Submission

CANVAS = """\
Student,ID,SIS Login ID,Section,Quiz (7),Layers (8),Current Score
,,,,Manual Posting,Manual Posting,
    Points Possible,,,,5.00,10.00,(read only)
"Doe, Ada",11,adoe,A,4.00,,80
"Röe, Bo",12,broe@example.edu,A,EX,,
"Poe, Cy",13,cpoe,A,,3.00,
"""
MOODLE = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)
Participant 11,Ada Doe,adoe@example.edu,Submitted,,10.00,-
Participant 12,Bo Röe,broe@example.edu,Submitted,,10.00,-
Participant 13,Cy Poe,cpoe@example.edu,No submission,3.00,10.00,-
"""


def result(student, score, points=10):
    return Result(student, (Mark("f", score, points, None, ""),), (), ())


def fill(course, text, students, out_of=10, encoding="utf-8", **options):
    (path := course.folder / "sheet.csv").write_bytes(text.encode(encoding))
    submissions = [Submission(name, {}, lms_id=lms_id) for name, lms_id, _ in students]
    results = [result(name, score, out_of) for name, _, score in students]
    content, notices = Gradebook(path, **options).filled(submissions, results)
    return content.decode("utf-8-sig").replace("\r\n", "\n"), notices


BY_ID = [("doeada", "11", 7.5), ("röebo", "12", 0)]
FILLED = {
    CANVAS: CANVAS.replace("4.00,,", "4.00,7.5,").replace("EX,,", "EX,0,"),
    MOODLE: MOODLE.replace("Submitted,,", "Submitted,7.5,", 1).replace("ed,,", "ed,0,"),
}
SHEETS = pytest.mark.parametrize(
    ("sheet", "column"), [(CANVAS, "layers"), (MOODLE, None)], ids=["Canvas", "Moodle"]
)


@SHEETS
@pytest.mark.parametrize("students", [BY_ID, [("ada_doe", None, 7.5), ("BROE", None, 0)]])
def test_one_column_changes_and_nothing_else(course, sheet, column, students):
    assert fill(course, sheet, students, column=column) == (FILLED[sheet], [])


@SHEETS
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: f"Spring term\n\n{text}\n,,,\n",
        lambda text: "".join(f",{line}\n" for line in text.splitlines()),
    ],
)
def test_sheets_as_people_save_them(course, sheet, column, saved):
    assert fill(course, saved(sheet), BY_ID, column=column)[0] == FILLED[sheet]


def test_a_translated_sheet_keeps_its_separator_and_decimal_comma(course):
    sheet = "\ufeffID;Vollständiger Name;Status;Bewertung;Bestwertung\n"
    sheet += "Teilnehmer/in11;Ada Doe;ok;;10,00\n"
    with pytest.raises(InputError, match="--column: .*'Bewertung'"):
        fill(course, sheet, BY_ID[:1])
    assert fill(course, sheet, BY_ID[:1], column="Bewertung")[0] == sheet[1:].replace(";;", ";7,5;")


def test_nothing_is_guessed(course):
    with pytest.raises(InputError, match=r"'Quiz \(7\)', 'Layers \(8\)'"):
        fill(course, CANVAS, BY_ID)
    with pytest.raises(InputError, match="out of 20, but 'Grade' .* out of 10.00"):
        fill(course, MOODLE, BY_ID, out_of=20)
    with pytest.raises(InputError, match="neither Canvas"):
        fill(course, "name,grade\nada,1\n", BY_ID)
    assert ",3.75," in fill(course, MOODLE, BY_ID, out_of=20, points="scaled")[0]
    assert ",7.5," in fill(course, MOODLE, BY_ID, out_of=20, points="raw")[0]


def test_what_is_not_filled_in_is_reported(course):
    students = [("zed", "99", 1), ("adoe", None, 1), ("Ada Doe", None, 2), ("cy", "13", None)]
    text, notices = fill(course, MOODLE, students)
    assert text == MOODLE
    assert [notice.partition(":")[0] for notice in notices] == ["zed", "adoe", "Ada Doe", "cy"]
    assert "earlier grade 3.00 stays" in notices[-1]


def test_an_excused_student_stays_excused_and_a_changed_grade_is_counted(course):
    text, notices = fill(course, CANVAS, BY_ID, column="Quiz (7)", points="raw")
    assert text == CANVAS.replace("4.00", "7.5")
    assert "excused" in notices[0] and "changes 1 earlier grade" in notices[1]


def test_a_formula_in_the_sheet_stays_text(course):
    assert ",'=1+1," in fill(course, MOODLE.replace("Ada Doe", "=1+1"), BY_ID)[0]


def test_comments_and_canvass_words_stay_as_they_were(course):
    sheet = MOODLE.replace("(grade)", "(grade),Feedback comments").replace("-\n", "-,- late\n")
    assert fill(course, sheet, BY_ID)[0].count(",-,- late\n") == 3
    text, notices = fill(course, CANVAS.replace("4.00,,", "4.00,N/A,"), BY_ID, column="layers")
    assert "4.00,N/A," in text and "doeada: not assigned" in notices[0]


@SHEETS
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_sheets_in_excels_encodings(course, sheet, column, encoding):
    assert fill(course, sheet, BY_ID, encoding=encoding, column=column) == (FILLED[sheet], [])


def test_a_workbook_gives_the_sheet_to_upload(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Student", "ID", "HW (8)"], ["Points Possible", None, 10], ["Röe, Bo", 12]):
        book.active.append(row)
    book.save(tmp_path / "sheet.xlsx")
    bo = Submission("röebo", {}, lms_id="12")
    content, _ = Gradebook(tmp_path / "sheet.xlsx").filled([bo], [result("röebo", 7.5)])
    assert (
        content.decode() == '\ufeffStudent,ID,HW (8)\r\nPoints Possible,,10\r\n"Röe, Bo",12,7.5\r\n'
    )
    (tmp_path / "sheet.xlsx").write_text(CANVAS)
    with pytest.raises(InputError, match="damaged"):
        Gradebook(tmp_path / "sheet.xlsx")


def test_excel_is_told_that_a_table_is_utf8():
    assert grades_csv([result("José", 1)]).startswith(b"\xef\xbb\xbfstudent")


@pytest.mark.parametrize(
    ("in_file", "in_sheet", "is_theirs"),
    [
        ("doeada", "Ada Doe", True),
        ("doeadamarie", "Doe, Ada", True),
        ("oneiljose", "O’Neil, Jose\u0301", True),
        ("शर्माराम", "शर्मा, राम", True),
        ("wójcikłukasz", "Wójcik, ?ukasz", True),
        ("roebob", "Doe, Ada", False),
        ("doebob", "Doe, Ada", False),
        ("王伟", "李, 娜", False),
        ("brilliantteam", "Li, An", False),
    ],
)
def test_an_id_counts_only_with_its_name(course, in_file, in_sheet, is_theirs):
    sheet = f'Student,ID,Section,HW (8)\n"{in_sheet}",11,A,\n'
    text, notices = fill(course, sheet, [(in_file, "11", 5)])
    assert (text.endswith(",5\n"), not notices) == (is_theirs, is_theirs)


@pytest.mark.parametrize("title", ["Group", "Gruppe"])
def test_moodles_teams(course, title):
    sheet = f"Identifier,Full name,Status,{title},Grade,Maximum Grade\n" + "".join(
        f"Participant {i},Student {'ABCD'[i - 6]},Submitted,{team},,10\n"
        for i, team in enumerate(["Team_Red", "Blue", "Team_Red", "Default group"], start=6)
    )
    text, notices = fill(course, sheet, [("Team Red", "7", 9), ("Default group", None, 4)])
    assert not notices
    assert [row[4] for row in csv.reader(text.splitlines()[1:])] == ["9", "", "9", "4"]


def test_moodles_blind_marking(course):
    sheet = "Identifier,Status,Grade,Maximum Grade\nParticipant 11,Submitted,,10\n"
    assert fill(course, sheet, [("Participant (11)", "11", 9)]) == (sheet.replace(",,", ",9,"), [])


def test_canvass_teams(course):
    team = [("teamred", "11", 7.5)]
    text, notices = fill(course, CANVAS, team, column="layers")
    assert text == CANVAS and "Doe, Ada" in notices[0] and "--teams" in notices[0]
    groups = (
        "name,canvas_user_id,user_id,group_name\nAda,11,1,Team Red\nBo,12.0,2,Team Red\nCy,13,3,\n"
    )
    teams = course.write("groups.csv", groups)
    filled = FILLED[CANVAS].replace("EX,0", "EX,7.5")
    assert fill(course, CANVAS, team, column="layers", teams=teams) == (filled, [])
    teams = course.write("groups.csv", "Student,Team\nAda Doe,Team Red\nBo Row,Team Red\n")
    assert "Bo Row is in a team" in fill(course, CANVAS, team, column="layers", teams=teams)[1][0]


@given(st.text("=+-@\t\r\n ;,\"'a(", min_size=2))
def test_no_name_becomes_a_formula(name):
    text = grades_csv([result(name, 1)]).decode()
    _, row = csv.reader(io.StringIO(text, newline=""))
    assert row[1:] == ["1", "1"]
    assert not any(part.lstrip().startswith(tuple("=+-@")) for part in row[0].split(";"))


@given(st.lists(st.text("aA/.\\-2 ", max_size=4)))
def test_each_student_gets_a_page_of_their_own(students):
    names = page_names(students)
    assert len({name.lower() for name in names}) == len(students)
    assert not any("/" in name or "\\" in name or name.startswith(".") for name in names)


def test_page_names_fit_a_disk_that_takes_only_ascii(monkeypatch):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "ascii")
    assert page_names(["José", "Josè"]) == ["Jos_.html", "Jos_-2.html"]


def test_a_named_column_is_found_wherever_it_stands(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("Layers (7),Quiz (8),Student,ID\n,,Ada,1\n")
    assert Gradebook(sheet, column="layers").column == 0
