"""The stepper in a real browser, worked with real keys."""

import shutil

import pytest

import chalkgrad as cg
from chalkgrad import nn, viz

PHONE = {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Open a page. It must raise no error, and ask the network for nothing."""
    context = browser.new_context(offline=True, reduced_motion="reduce")
    context.set_default_timeout(20_000)
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: faults.append(request.url))

    def open_page(html, viewport=None):
        if viewport:
            page.set_viewport_size(viewport)
        page.set_content(html)
        return page

    yield open_page
    context.close()
    assert not faults


def product():
    """The gradients are 12 for z, 36 for w, and 24 for x."""
    w, x = cg.tensor(2.0, requires_grad=True), cg.tensor(3.0, requires_grad=True)
    z = w * x
    L = z**2
    return viz.explain(L)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def place(page):
    return int(page.inner_text("#count").split()[1])


def seen(page, selector="#graph-pane"):
    """The texts of the graph that can be seen."""
    return page.eval_on_selector_all(
        f"{selector} text",
        "all => all.filter(t => getComputedStyle(t).visibility == 'visible')"
        ".map(t => t.textContent)",
    )


def test_keys_buttons_and_slider_move_and_the_graph_follows(visit):
    steps = product()
    page = visit(steps.html)
    assert place(page) == 1 and not {"6", "36", "12", "24"} & set(seen(page))
    press(page, "ArrowLeft", "ArrowRight")
    assert place(page) == 2 and seen(page, ".found")[:2] == ["z", "6"]
    press(page, "ArrowRight", "ArrowRight", "ArrowRight")
    assert "12" in seen(page, ".found") and "24" not in seen(page)
    assert page.locator(".step:visible").count() == 1
    press(page, "End", "ArrowRight")
    assert place(page) == len(steps) and "24" in seen(page)
    page.click("#back")
    page.click("#back")
    assert place(page) == len(steps) - 2 and "24" not in seen(page)
    page.focus("#slider")
    press(page, "Home", "ArrowRight")
    assert place(page) == 2 and page.input_value("#slider") == "1"
    press(page, "Shift+Tab", "Enter", "Space")
    assert place(page) == 4
    slider = page.locator("#slider")
    slider.click(position={"x": slider.bounding_box()["width"] - 2, "y": 20})
    assert place(page) == len(steps)


def test_a_fork_grows_share_by_share(visit):
    x = cg.tensor(3.0, requires_grad=True)
    page = visit(viz.explain(x * 5 + x * 70).backward.html)
    press(page, "End", "ArrowLeft", "ArrowLeft", "ArrowLeft")
    assert seen(page, ".found")[-1] == "70"
    press(page, "ArrowRight", "ArrowRight")
    assert seen(page, ".found")[-1] == "75"


def test_the_quiz_from_the_keyboard_alone(visit):
    page = visit(product().html)

    def answer(typed):
        page.keyboard.type(typed)
        press(page, "Enter")
        return page.inner_text(".step:visible .verdict")

    press(page, "q", "End")
    assert place(page) == 5, "it stops at the first question"
    assert "12" not in page.inner_text("#steps") and "12" not in seen(page)
    assert "Type a number" in answer("twelve")
    assert "sign" in answer("−12")
    assert "Right" in answer("24/2") and "12" in seen(page)
    press(page, "Enter")
    assert place(page) == 6
    assert "local gradient" in answer("3")
    assert "Not yet" in answer("37")
    press(page, "Tab", "Tab", "Enter")
    assert page.locator(".step:visible > .equations").is_visible(), "the rule is shown"
    assert "36" not in page.inner_text("#steps")
    press(page, "Shift+Tab", "Tab", "Tab", "Tab", "Tab", "Enter")
    assert "36" in page.inner_text("#steps")
    press(page, "ArrowRight")
    assert "Right" in answer("24,0")
    assert page.inner_text("#score").endswith("1 of 3")


def test_a_matrix_is_asked_for_entry_by_entry(visit):
    W = cg.tensor([[1.0, 2], [3, 4]], requires_grad=True)
    page = visit(viz.explain((W**2).sum())[-2:].stepper(quiz=True).html)
    for typed in ("2", "6", "4", "8"):
        page.keyboard.type(typed)
        press(page, "Enter")
    assert "2 of the 4" in page.inner_text(".verdict")
    assert page.locator("input[aria-invalid=true]").count() == 2
    page.keyboard.type("4")
    press(page, "Tab")
    page.keyboard.type("6")
    press(page, "Enter")
    assert "Right" in page.inner_text(".verdict")


def test_two_in_one_notebook_keep_apart(visit):
    inline = product().stepper()._repr_html_()
    page = visit(f"<body>{inline}{inline}</body>")
    first, second = page.frames[1:]
    second.click("#next")
    press(page, "ArrowRight", "ArrowRight")
    assert (place(first), place(second)) == (1, 4)
    first.click("#graph-pane")
    press(page, "ArrowRight")
    assert (place(first), place(second)) == (2, 4)


@pytest.mark.parametrize("limit", [60, 1])
def test_every_step_fits_a_phone(visit, limit):
    model = nn.MLP([2, 3, 2], activation="relu")
    loss = nn.functional.cross_entropy(model(cg.randn(2, 2)), cg.tensor([0, 1]))
    steps = viz.explain(loss, limit=limit)
    page = visit(steps.html, PHONE)
    check = """() => {
        const steps = document.getElementById("steps");
        const view = document.getElementById("graph-pane").getBoundingClientRect();
        const lit = [...document.querySelectorAll(".node.found, .node.path")];
        const inView = ({top, bottom, left, right}) =>
            top < view.bottom && bottom > view.top && left < view.right && right > view.left;
        return [
            Math.max(document.documentElement.scrollWidth, steps.scrollWidth),
            document.querySelector("nav").getBoundingClientRect().bottom,
            lit.some(node => inView(node.getBoundingClientRect())),
        ];
    }"""
    for step in steps:
        assert page.evaluate(check) == [360, 640, True], step.title
        press(page, "ArrowRight")


def test_a_name_stays_text(visit):
    name = '</script><b>a|b</b> & "c" \\N $last'
    x = cg.tensor(2.0, requires_grad=True)
    y = x**2
    page = visit(viz.explain(y, names={name: y}).html)
    press(page, "ArrowRight")
    assert page.locator("b").count() == 0 and name in page.title()
    assert name in page.text_content(".step:visible").replace("\xa0", " ")
