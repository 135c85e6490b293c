"""What must hold of every page, in real browsers, over generated graphs and some hard ones."""

import numpy as np
import pytest
from browsers import PHONE, PROJECTOR, pages_of
from formula_values import worked_out
from generated import formulas, losses
from hypothesis import HealthCheck, Phase, example, given, settings
from lectures import sigmoid_circuit, two_two_two_loss

import chalkgrad as cg
from chalkgrad import nn, viz
from chalkgrad.cli.main import main
from chalkgrad.viz.explaining import quizzing
from chalkgrad.viz.formulas.expressions import Entries, Partial, Symbol, parts, rewrite

few = settings(
    max_examples=5,
    phases=[Phase.explicit, Phase.generate],  # shrinking through a browser takes minutes
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)

# These run inside the page, so that a step costs no trip to the driver.
LABELS = """
const inside = (a, b, slack = 1) =>
    a.left > b.left - slack && a.right < b.right + slack && a.top > b.top - slack && a.bottom < b.bottom + slack;
const box = (element) => element.getBoundingClientRect();
const spilt = [...document.querySelectorAll(".node text")].filter((text) => {
    const node = text.closest(".node");
    const neighbours = [...node.querySelectorAll("text")].filter((other) => other !== text).map(box);
    const { left, right, top, bottom } = box(text), middle = (top + bottom) / 2;
    const overprints = (b) => b.top < middle && middle < b.bottom && b.left < right - 2 && left < b.right - 2;
    // A neuron's bias and δ stand beside it, in pieces that touch.
    if (text.closest(".network") && !text.closest("[id$=-value]")) return !inside(box(text), box(text.closest("svg")));
    return !inside(box(text), box(node.firstElementChild), 2) || neighbours.some(overprints);
}).map((text) => `spilt: ${text.textContent}`);
"""
EVERY_STEP = """(() => {
    LABELS
    const faults = spilt, page = document.documentElement, pane = byId("graph-pane");
    const smallest = Math.min(...[...pane.querySelectorAll(".node:not(.op) text, .edge text")].map((x) => x.getAttribute("font-size")));
    for (let i = 0; i <= last; i += 1) {
        go(i);
        const say = (fault) => faults.push(`step ${i + 1}: ${fault}`);
        if (page.scrollWidth > innerWidth || page.scrollHeight > innerHeight) say("off the screen");
        if ([...sections[i].querySelectorAll("math")].some((x) => box(x).right > box(words).right)) say("too wide");
        if (arguments[0] && i > 0 && i < last && words.scrollHeight > words.clientHeight + 1) say("too tall");
        const ops = [...pane.querySelectorAll(".op.path")];
        if (ops.length && !ops.some((op) => inside(box(op), box(pane)))) say("the op is out of view");
        const view = box(pane), lit = [...pane.querySelectorAll(".node.found, .node.path, .network .edge.path")].map(box);
        if (!lit.some((b) => b.top < view.bottom && b.bottom > view.top && b.left < view.right && b.right > view.left)) say("nothing lit is in view");
        if (arguments[0] && smallest * pane.querySelector("svg").getScreenCTM().a < 14) say("small print");
    }
    return faults;
})()""".replace("LABELS", LABELS)
EVERY_QUESTION = """arguments[0].map((typed) => {
    go(last);
    const step = sections[current];
    step.querySelector(".hint").click();
    const visible = (x) => x.checkVisibility({ visibilityProperty: true });
    const numbers = step.querySelector("h2").textContent.includes("Update")
        ? "[id$=-updated] text" : ".found :is([id$=-grad], [id$=-delta]) text";
    const cards = [...document.querySelectorAll(numbers)].filter(visible);
    const result = [...step.querySelectorAll(":scope > .equations .side")].slice(-1).filter(visible);
    const shown = [...cards, ...result].map((x) => x.textContent);
    step.querySelectorAll("input").forEach((input, i) => (input.value = typed[i]));
    step.querySelector(".check").click();
    const verdict = step.querySelector(".verdict").textContent;
    step.querySelector(".give-up").click();
    return [shown, verdict];
})"""


def rnn():
    cell, h = nn.RNNCell(3, 4), cg.zeros(1, 4)
    for x in cg.randn(4, 1, 3):
        h = cell(x, h)
    return h.sum()


def mlp():
    return nn.functional.cross_entropy(nn.MLP([3, 4, 3])(cg.randn(4, 3)), cg.tensor([0, 1, 2, 0]))


@pytest.mark.parametrize(
    ("model", "limit", "size"),
    [(rnn, 60, PROJECTOR), (mlp, 60, PROJECTOR), (mlp, 1, PHONE)],
)
def test_a_models_steps_fit_and_its_op_is_in_view(browser, model, limit, size):
    cg.manual_seed(0)
    page = browser.open(viz.explain(model(), limit=limit).html, size)
    assert page.run(EVERY_STEP, size == PROJECTOR) == []


def test_labels_fit_even_where_the_pictures_font_is_ignored(browser):
    loss = mlp()
    loss.backward()
    other_font = "<meta charset=utf-8><style>text { font-family: monospace !important }</style>"
    page = browser.open(other_font + viz.draw(loss).svg)
    assert page.run(f"(() => {{ {LABELS} return spilt; }})()") == []


def from_the_page(step, digits):
    """The step's rule, worked out from the question's numbers with so many digits."""
    sides = step.equations[0].sides
    rule = [x for x in sides if any(isinstance(part, Symbol | Partial) for part in parts(x))][-1]
    cut = np.vectorize(lambda x: float(f"{x:.{digits}g}"))

    def read(part):
        is_symbol = isinstance(part, Symbol | Partial)
        return Entries(value=cut(np.float64(part.value))) if is_symbol else part

    result = np.broadcast_to(worked_out(rewrite(rule, read)), np.shape(step.gradient))
    return [f"{x:.3g}" for x in result.flat]


@few
@given(losses())
def test_any_quiz_hides_its_answers_takes_the_digits_shown_and_fits(browser, loss):
    steps = viz.explain(loss)
    asked = [step for step in steps if quizzing.form(step)]
    page = browser.open(steps.stepper(quiz=True).html)
    outcomes = page.run(EVERY_QUESTION, [from_the_page(step, 4) for step in asked])
    assert outcomes == [[[], "✓ Right."]] * len(asked)
    assert page.run(EVERY_STEP, True) == []


def test_the_network_and_its_update_hide_their_answers_and_fit(browser):
    steps = viz.explain(*two_two_two_loss(), lr=0.5, detail="neurons")
    answers = [asked["answer"] for step in steps if (asked := quizzing.question(step))]
    page = browser.open(steps.stepper(quiz=True).html)
    outcomes = page.run(EVERY_QUESTION, [[f"{x:.4g}" for x in entries] for entries in answers])
    assert outcomes == [[[], "✓ Right."]] * 6
    assert "w₅" in page.text("#graph-pane")  # the steps speak of it
    assert page.run(EVERY_STEP, True) == []


def test_a_wide_network_keeps_its_print_readable(browser):
    cg.manual_seed(0)
    steps = viz.explain(nn.MLP([3, 5, 4, 2]), [1, 2, -1.0], [0, 1.0], detail="neurons")
    assert browser.open(steps[::3].html).run(EVERY_STEP, True) == []


def test_a_circuit_is_seen_whole_and_its_two_passes_have_two_colours(browser):
    page = browser.open(viz.explain(sigmoid_circuit()).html)
    assert page.run(EVERY_STEP, True) == []
    assert page.run(
        "['Width', 'Height'].every((x) => graph.pane['scroll' + x] == graph.pane['client' + x])"
    )
    lit = "(go(arguments[0]), getComputedStyle(document.querySelector('.found > *')).stroke)"
    assert page.run(lit, 1) != page.run(lit, 12)
    page.press("q")
    page.click(".asking:not([hidden]) .hint")
    page.click(".asking:not([hidden]) .check")
    assert page.run("words.scrollHeight == words.clientHeight"), "a question with its rule fits too"


def test_a_small_update_is_marked_by_its_move(browser):
    w = cg.tensor(0.49594, requires_grad=True)
    steps = viz.explain(lambda w: 0.2 * w, w, lr=0.01).update  # to 0.49394
    page = browser.open(steps.stepper(quiz=True).html)
    right, wrong = [0.49394, 0.4939, 0.494], [0.49594, 0.4959, 0.496, 0.5, 0.4979, 0.4949]
    marked = "arguments[0].map((x) => rightEntries([x], questions[0].facts)[0])"
    assert page.run(marked, right + wrong) == [True] * len(right) + [False] * len(wrong)
    told = page.run("[0.4959, 0.4979].map((x) => diagnosis([x], questions[0].facts))")
    assert "before the update" in told[0] and "uphill" in told[1]
    assert page.run(EVERY_QUESTION, [["0.4939"]]) == [[[], "✓ Right."]]
    assert page.run(EVERY_STEP, True) == []


OFF_THE_PAPER = """(() => {
    const box = (element) => element.getBoundingClientRect();
    const parts = [...document.querySelectorAll("math, svg")];
    const wide = parts.filter((x) => box(x).right > box(x.closest("td, article")).right + 1);
    const blanks = [...document.querySelectorAll("[id$=-grad] > polygon, [id$=-local] > polygon")];
    const mm = 96 / 25.4, small = (x) => box(x).width < 9 * mm || box(x).height < 5.5 * mm;
    return [...wide, ...(arguments[0] ? blanks.filter(small) : [])].map((x) => x.outerHTML.slice(0, 200));
})()"""
NEURONS = " + ".join(f"u{i}*relu(a{i}*x1 + b{i}*x2 + c{i})" for i in (1, 2, 3))


def check_worksheet(browser, folder, *words):
    """The worksheet and its key keep to the paper. The worksheet is left open."""
    assert main(["worksheet", *words, "--out", str(folder / "w.html")]) == 0
    for name in "w-key.html", "w.html":
        page = browser.open((folder / name).read_text(encoding="utf-8"))
        assert page.run(OFF_THE_PAPER, name == "w.html") == []
        assert "norm" not in page.text("body")


def test_a_long_worksheet_keeps_to_the_paper_and_each_page_has_its_name(browser, tmp_path):
    (tmp_path / "class.txt").write_text("Ada\n", encoding="utf-8")
    formula, values = f"1/(1 + exp(-({NEURONS})))", [f"{x}{i}=0.25" for x in "uabc" for i in "123"]
    check_worksheet(browser, tmp_path, formula, *values, "--roster", str(tmp_path / "class.txt"))
    pages = pages_of(browser.pdf(21.59, 27.94))
    assert len(pages) > 1 and all("Ada" in page for page in pages)


@pytest.mark.parametrize("running_browser", ["chromium"], indirect=True)
@settings(few, max_examples=3)
@given(formula=formulas(most_ops=5))
@example(formula=("z = w*x + b; L = (relu(z) - y)^2", {}))
@example(formula=("sum(tanh(x*w))", {"x": np.full(16, 0.123), "w": np.array(-0.5)}))
def test_any_worksheet_keeps_to_the_paper(browser, tmp_path, formula):
    text, values = formula
    check_worksheet(browser, tmp_path, text, *(f"{n}={x.tolist()}" for n, x in values.items()))
