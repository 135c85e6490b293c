"""Every student of a roster has a name of their own."""

from hypothesis import given
from hypothesis import strategies as st

from chalkgrad.cli.roster import read_roster


@given(st.lists(st.sampled_from(["Ada", "Ada (2)", "Ada (3)", "Ada (2) (2)", "Bo"]), min_size=1))
def test_no_two_students_share_a_name(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "namesakes.csv"
    path.write_text("\n".join(["Name", *names]))
    read = read_roster(path)
    assert len(set(read)) == len(names)
    assert all(read[names.index(name)] == name for name in names)
