"""The stepper in real browsers, worked with real keys."""

import re

import pytest
from browsers import pages_of

import chalkgrad as cg
from chalkgrad import viz

STEP = ".step:not([hidden])"


def product():
    """The gradients are 12 for z, 36 for w, and 24 for x."""
    w, x = cg.tensor(2.0, requires_grad=True), cg.tensor(3.0, requires_grad=True)
    z = w * x
    L = z**2
    return viz.explain(L)


def place(page):
    return int(page.text("#count").split()[1])


def seen(page, selector="#graph-pane"):
    """The texts of the graph that can be seen."""
    return page.run(
        "[...document.querySelectorAll(arguments[0])]"
        ".filter(t => getComputedStyle(t).visibility == 'visible').map(t => t.textContent)",
        f"{selector} text",
    )


def answer(page, typed):
    page.type(typed)
    page.press("ENTER")
    return page.text(f"{STEP} .verdict")


def test_keys_buttons_and_slider_move_and_the_graph_follows(browser):
    steps = product()
    page = browser.open(steps.html)
    assert place(page) == 1 and not {"6", "36", "12", "24"} & set(seen(page))
    page.press("LEFT", "RIGHT")
    assert place(page) == 2 and seen(page, ".found")[:2] == ["z", "6"]
    page.press("SPACE", "SPACE", "SHIFT+SPACE", "PAGE_DOWN", "RIGHT")
    assert "12" in seen(page, ".found") and "24" not in seen(page)
    assert len(page.all(STEP)) == 1
    page.press("END", "RIGHT")
    assert place(page) == len(steps) and "24" in seen(page)
    page.click("#back")
    page.click("#back")
    assert place(page) == len(steps) - 2 and "24" not in seen(page)
    page.run("document.getElementById('slider').focus()")
    page.press("HOME", "RIGHT")
    assert place(page) == 2 and page.all("#slider")[0].get_property("value") == "1"
    page.press("SHIFT+TAB", "ENTER", "SPACE")
    assert place(page) == 4
    page.click("#slider")  # in its middle
    assert place(page) in (4, 5) and len(steps) == 8
    width = "document.querySelector('svg').clientWidth"
    fitted = page.run(width)
    page.click("#zoom-in")
    assert page.run(width) > 1.2 * fitted
    page.press("0", "-")
    assert page.run(width) < 0.9 * fitted


def test_each_step_has_a_link_and_a_reload_keeps_the_step_and_the_quiz(browser):
    page = browser.open(product().html, fragment="#step=3")
    assert place(page) == 3
    page.press("q", "END")
    assert "Right" in answer(page, "12")
    page.press("ENTER")
    assert page.driver.current_url == page.all("#count")[0].get_property("href")
    assert page.driver.current_url.endswith("#step=6")
    page.driver.refresh()
    assert place(page) == 6 and page.text("#score").endswith("1 of 1")
    assert place(page.open(product().stepper(quiz=True).html, fragment="#step=end")) == 5


def test_it_prints_a_step_to_a_wide_page(browser):
    steps = product()
    pages = pages_of(browser.open(steps.html).pdf(33.87, 19.05))
    assert [re.findall(r"Step (\d) of 8", page) for page in pages] == [[n] for n in "12345678"]
    assert ["24" in page for page in pages] == [False] * 6 + [True] * 2
    assert all("grad" in page and "Quiz" not in page for page in pages)
    pages = pages_of(browser.open(steps.stepper(quiz=True).html).pdf(33.87, 19.05))
    assert len(pages) == 5 and "12" not in "".join(pages)


def test_a_fork_grows_share_by_share_but_not_in_a_quiz(browser):
    x = cg.tensor(3.0, requires_grad=True)
    page = browser.open(viz.explain(x * 5 + x * 70).backward.html)
    page.press("END", "LEFT", "LEFT", "LEFT")
    assert seen(page, ".found")[-1] == "70"
    page.press("RIGHT", "RIGHT", "q")
    assert "75" not in seen(page) and "75" not in page.text("#steps")
    assert "Right" in answer(page, "75") and seen(page, ".found")[-1] == "75"


def test_the_quiz_from_the_keyboard_alone(browser):
    page = browser.open(product().html)
    page.press("q", "END")
    assert place(page) == 5, "it stops at the first question"
    assert "12" not in page.text("#steps") and "12" not in seen(page)
    for unclear in "twelve", "3 1/8", "4,500":
        assert "Type a number" in answer(page, unclear)
    assert "sign" in answer(page, "-12")
    assert "two significant digits" in answer(page, "10")
    assert "Right" in answer(page, "24 / 2") and "12" in seen(page)
    page.press("ENTER")
    assert place(page) == 6
    assert "local gradient" in answer(page, "3")
    assert "Not yet" in answer(page, "37")
    page.press("TAB", "TAB", "ENTER")
    assert page.all(f"{STEP} > .equations")[0].is_displayed(), "the rule is shown"
    assert "36" not in page.text("#steps")
    page.press("TAB", "TAB", "TAB", "ENTER")
    assert "36" in page.text("#steps")
    page.press("RIGHT")
    assert "Right" in answer(page, "24,0")
    assert page.text("#score").endswith("1 of 3")
    typed = ["−0,125", "- 1/4", "4.5×10^-2", "1,5", "12,500/2", "1 000", "1/0"]
    numbers = page.run("arguments[0].map(parseNumber).map(String)", typed)
    assert numbers == ["-0.125", "-0.25", "0.045", "1.5", "NaN", "NaN", "NaN"]


def test_working_from_the_rounded_digits_is_right(browser):
    w = cg.tensor(2.0, requires_grad=True)
    steps = viz.explain((w * 2).tanh() * 2)  # 2 · (1 − 0.9993²) = 0.0028, and the truth is 0.00268
    page = browser.open(steps[-3:].stepper(quiz=True).html)
    assert "Not yet" in answer(page, "0.0025") and "Right" in answer(page, "0.0028")


def test_a_matrix_is_asked_for_entry_by_entry(browser):
    W = cg.tensor([[1.0, 2], [3, 4]], requires_grad=True)
    page = browser.open(viz.explain((W**2).sum())[-2:].stepper(quiz=True).html)
    assert "2 of the 4" in [answer(page, typed) for typed in "2648"][-1]
    assert len(page.all("input[aria-invalid=true]")) == 2
    page.press("4", "TAB")
    assert "Right" in answer(page, "6")


def test_a_quiz_asks_only_what_its_page_gives():
    x, W = cg.randn(30, 30, requires_grad=True), cg.randn(30, requires_grad=True)
    b = cg.tensor(1.0, requires_grad=True)
    page = viz.explain(((x @ W) * b).sum() ** 2).stepper(quiz=True).html
    (question,) = re.findall(r'class="equations known".*?class="ask"', page, re.DOTALL)
    assert "norm" not in question
    for steps, mend in (viz.explain(x.sum()), "smaller"), (viz.explain(b**2, limit=0), "limit="):
        with pytest.raises(cg.InputError, match=mend):
            steps.stepper(quiz=True)


def test_a_clicker_shows_all_of_a_long_step_before_the_next(browser):
    tables = [cg.full((10, 10), 1.25, requires_grad=True) for _ in range(5)]
    loss = cg.stack(tables).sum()
    page = browser.open(viz.explain(loss).html)
    left = "(({scrollHeight: h, scrollTop: t, clientHeight: c}) => h - t - c)(byId('steps'))"
    assert page.run(left) > 2
    while page.run(left) > 2:
        page.press("PAGE_DOWN")
        assert place(page) == 1
    page.press("PAGE_DOWN")
    assert place(page) == 2


def test_two_in_one_notebook_keep_apart(browser):
    inline = product().stepper()._repr_html_()
    page, places = browser.open(f"<meta charset=utf-8>{inline}{inline}", (700, 1300)), []
    for frame, keys in (1, ["RIGHT"] * 3), (0, ["RIGHT"]), (1, []):
        page.driver.switch_to.frame(frame)
        page.click("#section")
        page.press(*keys)
        places.append(place(page))
        page.driver.switch_to.default_content()
    assert places == [4, 2, 4]


def test_a_name_stays_text(browser):
    name = '</script><b>a|b</b> & "c" \\N $last'
    x = cg.tensor(2.0, requires_grad=True)
    y = x**2
    page = browser.open(viz.explain(y, names={name: y}).html, fragment="#step=2")
    assert not page.all("b") and name in page.driver.title
    assert name in page.all(STEP)[0].get_property("textContent").replace("\xa0", " ")
