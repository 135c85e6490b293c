"""Running Graphviz, and saving what it makes."""

import os
import select
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from pictures import Seen

import chalkgrad as cg
from chalkgrad import viz
from chalkgrad.viz.drawing import fonts, layout


@pytest.fixture
def drawing():
    w = cg.tensor(2.0, requires_grad=True, name="θ")
    return viz.draw(w.tanh())


def test_each_format_is_saved(drawing, either_graphviz, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "re.py").write_text("raise SystemExit('a student has a file of this name')")
    starts = {"a.svg": b"<svg", "a.PNG": b"\x89PNG", "a.pdf": b"%PDF", "a.dot": b"digraph"}
    for name, start in starts.items():
        assert drawing.save(name).read_bytes().startswith(start)
    assert "θ" in Seen(drawing).words
    assert drawing._repr_svg_() == (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert capfd.readouterr().err == ""


def test_ids_are_in_the_svg_and_cells_are_not_links(either_graphviz):
    w = cg.tensor(2.0, requires_grad=True)
    y = w.tanh()
    seen = Seen(viz.draw(y))
    ids = seen.drawing.ids(y.node)
    found = [
        *ids.box,
        *ids.op,
        *ids.value,
        *ids.gradient,
        *ids.result,
        *ids.edges[0],
        *ids.locals[0],
    ]
    assert len(set(found) & set(seen.groups)) == 7
    assert seen.root.find(".//{*}a") is None


def test_many_pictures_share_a_layout_process(either_graphviz, monkeypatch):
    monkeypatch.setattr(layout, "_BATCH", 2)
    drawings = [viz.draw(cg.tensor(1.0, name=name)) for name in ("a", "</svg>", "c")]
    pictures = layout.render_svgs([drawing.dot for drawing in drawings])
    assert [*map(fonts.with_font, pictures)] == [drawing.svg for drawing in drawings]


def test_an_unknown_format_is_refused(drawing, tmp_path):
    with pytest.raises(cg.InputError, match=r"\.svg, \.png, \.pdf"):
        drawing.save(tmp_path / "a.jpg")
    assert not list(tmp_path.iterdir())


def test_with_no_graphviz_at_all_dot_still_works(drawing, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(cg.ChalkgradError, match="apt install graphviz"):
        drawing.save(tmp_path / "a.svg")
    drawing.save(tmp_path / "a.dot")
    assert [path.name for path in tmp_path.iterdir()] == ["a.dot"]


def test_a_complaint_of_graphviz_is_passed_on(either_graphviz):
    with pytest.raises(cg.ChalkgradError, match="could not draw"):
        layout.render("svg", "digraph {")


@pytest.fixture
def endless_dot(tmp_path, monkeypatch):
    """A `dot` that never finishes. While it lives, it holds open the pipe that this returns."""
    if os.name != "posix":
        pytest.skip("needs signals and a shell")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "dot").write_text(f'#!/bin/sh\nexec sleep 60 > "{tmp_path}/pipe"\n')
    (tmp_path / "dot").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path / "pipe"


def test_ctrl_c_stops_a_layout(endless_dot):
    script = (
        "import signal, chalkgrad as cg; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "cg.viz.draw(cg.ones(1)).svg"
    )
    user = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE)
    with user, endless_dot.open() as pipe:  # opens once dot is running
        assert not select.select([pipe], [], [], 0.1)[0]
        user.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in user.communicate(timeout=30)[1]
        assert select.select([pipe], [], [], 20)[0]  # the end of the pipe: dot is gone


def test_a_layout_that_takes_too_long_is_given_up(drawing, endless_dot, monkeypatch):
    monkeypatch.setattr(layout, "PATIENCE", 0.05)
    with pytest.raises(cg.ChalkgradError, match="smaller depth or max_nodes"):
        drawing._repr_svg_()


def test_a_wide_picture_shrinks_to_a_notebooks_cell(either_graphviz):
    w = cg.tensor(2.0, requires_grad=True)
    drawing = viz.draw((w * 3 + 1).tanh().exp().sin())
    saved, shown = map(ElementTree.fromstring, (drawing.svg, drawing._repr_svg_()))
    assert float(saved.get("width").removesuffix("pt")) > 700
    assert shown.get("width") == "660pt"
    assert shown.get("viewBox") == saved.get("viewBox")


def test_an_svg_does_not_depend_on_the_machines_fonts(either_graphviz, tmp_path, monkeypatch):
    w = cg.tensor([2.0, -1.5], requires_grad=True, name="権重 & ŵ")
    loss = cg.nn.functional.cross_entropy(w.tanh(), cg.tensor(0))
    usual = viz.draw(loss)
    assert "権重 & ŵ" in Seen(usual).words
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")  # a machine with no font at all
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    assert viz.draw(loss).svg == usual.svg


def test_the_widths_are_those_of_the_font():
    font = pytest.importorskip("matplotlib.ft2font").FT2Font(str(fonts.FOLDER / "bold.ttf"))
    font.set_size(100, 72)
    words = "∂L/∂w₁ = −0.25 ⊙ Wᵀ"
    measured = sum(font.load_char(ord(c)).linearHoriAdvance for c in words) / 2**16
    assert fonts.text_width(words, 100, bold=True) == pytest.approx(measured, rel=1e-3)
