"""Finding out who handed in what, in folders and in Canvas's and Moodle's zips."""

import io
import tarfile
import zipfile

import pytest

from chalkgrad.autograd.support.errors import InputError
from chalkgrad.grading.submissions import folders
from chalkgrad.grading.submissions.reading import read_class


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_zip(tmp_path, files):
    (path := tmp_path / "class.zip").write_bytes(zipped(files))
    return read_class(path)


LAYOUTS = {
    "plain": (
        ["ada.py", "Bob.PY", "cy/layers.py", "cy/.ipynb_checkpoints/a.py", "__MACOSX/._ada.py"],
        [("ada", None, ["ada.py"]), ("Bob", None, ["Bob.PY"]), ("cy", None, ["layers.py"])],
    ),
    "one student twice": (
        ["ada.py", "ada (1).py", "ada/hw.py"],
        [("ada", None, ["hw.py", "ada (1).py", "ada.py"])],
    ),
    "Canvas": (
        ["doeada_11_901_hw_1_2.py", "doeada_LATE_12_902_hw-1.py", "roe-bo_13_text.html"],
        [
            ("doeada (11)", "11", ["hw_1_2.py"]),
            ("doeada (12)", "12", ["hw-1.py"]),
            ("roe-bo", "13", []),
        ],
    ),
    "Canvas, any script": (
        ["शर्माराम_11_1_a.py", "शर्माराम_11_2_b.py", "o’neilj._12_3_a.py", "jose\u0301_13_4_a.py"],
        [
            ("josé", "13", ["a.py"]),
            ("o’neilj.", "12", ["a.py"]),
            ("शर्माराम", "11", ["a.py", "b.py"]),
        ],
    ),
    "not Canvas": (
        ["cs_2027_1_ada.py", "cs_2027_1_bob.py"],
        [(name, None, [f"{name}.py"]) for name in ("cs_2027_1_ada", "cs_2027_1_bob")],
    ),
    "two downloads": (
        ["a/ada_11_1_hw.py", "a/bob_12_2_hw.py", "b/Cy_3_assignsubmission_file/hw.py"],
        [("ada", "11", ["hw.py"]), ("bob", "12", ["hw.py"]), ("Cy", "3", ["hw.py"])],
    ),
    "Moodle, teams": (
        ["Default group_assignsubmission_file_hw.py", "Team 1_7_assignsubmission_file/hw.py"],
        [("Default group", None, ["hw.py"]), ("Team 1", "7", ["hw.py"])],
    ),
    "Canvas, anonymous": (
        ["anon_x7Kq2_901_hw.py", "LATE_anon_12345_902_hw.py"],
        [("anon_12345", None, ["hw.py"]), ("anon_x7Kq2", None, ["hw.py"])],
    ),
    "Moodle": (
        [
            "Ada Doe_21_assignsubmission_file_/hw.py",
            "Bo Röe_22_assignsubmission_file/hw.py",
            "Cy Poe_23_assignsubmission_file_hw.py",
        ],
        [("Ada Doe", "21", ["hw.py"]), ("Bo Röe", "22", ["hw.py"]), ("Cy Poe", "23", ["hw.py"])],
    ),
}


@pytest.mark.parametrize("form", ["folder", "zip", "zip of a folder"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(course, layout, form):
    names, expected = LAYOUTS[layout]
    if form == "folder":
        for name in names:
            course.write(f"class/{name}", "")
        submissions, _ = read_class(course.folder / "class")
    else:
        prefix = "" if form == "zip" else "homework 1/"
        submissions, _ = read_zip(course.folder, {prefix + name: "" for name in names})
    found = [(each.student, each.lms_id, sorted(each.files)) for each in submissions]
    assert found == [(student, lms_id, sorted(files)) for student, lms_id, files in expected]


def test_what_cannot_be_read_is_that_students_problem_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILE_MB", 2)
    files = {
        "a.ipynb": '{"cells": [',
        "b/report.pdf": "",
        "c.py": "x = 1".encode("utf-16"),
        "d.zip": zipped({"../up.py": ""}),
        "e.py": "#" * 1_500_000,
        "f.ipynb": " " * 3_000_000,
        "g.zip": zipped({"hw/layers.py": "x = 1"}),
        "notes.txt": "",
    }
    submissions, strays = read_zip(tmp_path, files)
    causes = ["not a whole notebook", "only report.pdf", "UTF-8", "climbs out", "1,000,000", "2 MB"]
    for submission, cause in zip(submissions, causes):
        assert cause in submission.problems[0]
    assert (list(submissions[-1].files), submissions[-1].problems) == (["g.zip/hw/layers.py"], ())
    assert strays == ["notes.txt"]


@pytest.mark.parametrize("name", ["../up.py", "a/../../up.py", "/up.py", "..\\up.py", "C:/up.py"])
def test_a_zip_that_climbs_out_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="climbs out"):
        read_zip(tmp_path, {"ada.py": "", name: ""})


def test_a_zip_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MAX_ZIP_MB", 1)
    with pytest.raises(InputError, match="more than 1 MB"):
        read_zip(tmp_path, {"ada.py": "", "zeros": bytes(2_000_000)})


def test_an_empty_folder_is_a_student_with_no_work(tmp_path):
    (tmp_path / "class/ada").mkdir(parents=True)
    (ada,), _ = read_class(tmp_path / "class")
    assert (ada.student, ada.problems) == ("ada", ("There is no .py file or notebook.",))


def test_a_link_to_anothers_work_is_not_followed(course):
    ada = course.write("class/ada.py", course.right)
    (course.folder / "class/bob").mkdir()
    (course.folder / "class/bob/hw.py").symlink_to(ada)
    _, bob = read_class(course.folder / "class")[0]
    assert not bob.files and "link" in bob.problems[0]


@pytest.mark.parametrize(
    ("name", "said"), [("missing", "no file or folder"), ("bad.zip", "damaged"), ("x", "holds no")]
)
def test_no_class(course, name, said):
    course.write("bad.zip", "not a zip")
    course.write("x/notes.txt", "")
    with pytest.raises(InputError, match=said):
        read_class(course.folder / name)


def test_archives_inside_archives(tmp_path):
    with tarfile.open(fileobj=(tar := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo("./hw/l.py")).size = 5
        archive.addfile(member, io.BytesIO(b"x = 1"))
    download = zipped(
        {"cy_1_1_a.zip": zipped({"b.zip": zipped({"l.py": "x = 1"})}), "di_2_2_l.py": ""}
    )
    files = {"ada.tar.gz": tar.getvalue(), "bob.rar": "Rar!", "submissions.zip": download}
    found = [
        (each.student, [*each.files], bool(each.doubt)) for each in read_zip(tmp_path, files)[0]
    ]
    assert found == [
        ("ada", ["ada.tar.gz/hw/l.py"], False),
        ("bob", [], True),
        ("cy", ["a.zip/b.zip/l.py"], False),
        ("di", ["l.py"], False),
    ]


def test_names_in_utf8_without_the_zips_flag(tmp_path):
    data = zipped({"JosXX.py": "", "RenY.py": ""}).replace(b"JosXX", "José".encode())
    (tmp_path / "class.zip").write_bytes(data.replace(b"RenY", "René".encode("cp437")))
    assert [each.student for each in read_class(tmp_path / "class.zip")[0]] == ["José", "René"]


@pytest.mark.parametrize(
    ("first", "second", "kept", "is_doubted"),
    [
        ("A = 1", "A = 0\ndef f(): ...", ["hw-1.py"], False),
        ("def f(): ...", "def g(): ...", ["hw-1.py", "hw.py"], False),
        ("A = 1\nB = 2", "A = 0", ["hw-1.py", "hw.py"], True),
    ],
)
def test_a_second_upload_to_canvas(tmp_path, first, second, kept, is_doubted):
    (ada,), _ = read_zip(tmp_path, {"ada_1_9_hw.py": first, "ada_1_10_hw-1.py": second})
    assert (sorted(ada.files), bool(ada.doubt)) == (kept, is_doubted)
