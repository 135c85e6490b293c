"""What is printed is true, agrees with the picture, and arrives whole wherever it is shown."""

import html
import io
import re
import sys

import numpy as np
import pytest
from formula_values import worked_out
from generated import losses
from hypothesis import example, given, settings
from pictures import Seen

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.viz.formulas.expressions import Entries, Partial, Symbol, parts, rewrite


def saturated():
    w = cg.tensor(3.0, requires_grad=True, dtype=cg.float64)
    return (w * 3 + 1).sigmoid() ** 2  # with four digits, 1 − a would read 1 − 1


def as_printed(part):
    if not isinstance(part, Entries):
        return part
    return Entries(value=np.vectorize(lambda x: float(f"{x:.{part.digits}g}"))(part.value))


@settings(max_examples=25)
@given(losses())
@example(saturated())
def test_each_line_of_numbers_gives_its_result(loss):
    for step in viz.explain(loss):
        if step.kind in ("backward", "sum"):
            for side in step.equations[0].sides:
                if not any(isinstance(part, Symbol | Partial) for part in parts(side)):
                    error = np.ravel(worked_out(rewrite(side, as_printed)) - step.gradient)
                    assert abs(error).max() <= 0.006 * np.abs(step.gradient).max() + 1e-12, step


def test_a_picture_has_the_digits_of_its_explanation():
    w, v = cg.tensor(-4.875, requires_grad=True), cg.tensor([0.12345, 123.45], requires_grad=True)
    loss = (w * v).sum()
    loss.backward()
    seen, said = Seen(viz.draw(loss)), re.findall(r"−?[\d.]+", viz.explain(loss).text)
    assert seen.value(w) == ["−4.875"]
    assert all(word in said for x in (w, v, loss) for word in seen.value(x) + seen.gradient(x))


def test_a_recurrent_layers_parameters_get_letters():
    cell, rnn = nn.RNNCell(2, 2), nn.RNN(2, 2, num_layers=2)
    one = viz.explain(cell(cg.ones(1, 2)).sum())
    assert "W_ih, W_hh, b_ih, b_hh" in str(one[1])
    two = viz.explain(rnn(cg.ones(2, 1, 2))[0].sum())
    assert re.search(r"W_hh2\sis\s+(rnn.)?weight_hh_l1", str(two[0]))


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp932"])
def test_it_prints_into_any_encoding(encoding, monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", pipe)
    W = cg.tensor([[1.0, -2], [3, 4]], requires_grad=True, name="θ")
    steps = viz.explain(((W @ cg.ones(2)).sigmoid() ** 2).sum())
    print(steps, steps[-2], flush=True)
    printed = pipe.buffer.getvalue().decode(encoding)
    assert all(words in printed for words in ("dL/dtheta", "[1  -2]", "^2", "sigmoid("))
    assert "\\" not in printed and "∂L/∂θ" in steps.text


def test_formulas_come_through_a_markdown_parser_unchanged():
    """GitHub looks for formulas only after it has read the text as Markdown."""
    markdown_it = pytest.importorskip("markdown_it")
    scores = nn.MLP([2, 2, 2])(cg.ones(2, 2))
    loss = nn.functional.cross_entropy(scores, cg.tensor([0, 1])) * scores.sum()
    markdown = viz.explain(loss, names={"my_scores {<#%&>}": scores}).markdown
    page = html.unescape(markdown_it.MarkdownIt().render(markdown))
    written, arrived = (re.findall(r"\$+([^$]+)\$+", text) for text in (markdown, page))
    assert [x.split() for x in written] == [x.split() for x in arrived] and len(written) > 20
    assert "operatorname" not in markdown
