"""The plots hold the right numbers, and can be rendered."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import chalkgrad as cg
from chalkgrad import nn, viz

matplotlib.use("Agg")

X = np.arange(9.0).reshape(3, 3)
KERNEL = [[1, 2], [0, -1]]


@pytest.fixture
def ax():
    ax = Figure(dpi=30).subplots()
    yield ax
    ax.figure.draw_without_rendering()
    pyplot.close("all")


def texts(ax):
    return [text.get_text().replace("−", "-") for text in ax.texts]


def test_losses_are_smoothed_and_a_nan_is_marked(ax):
    tensors = [cg.tensor(x, requires_grad=True) * 1 for x in (4.0, 2.0, 0.0, np.nan)]
    assert viz.plot_losses({r"$\oops$": tensors, "test": [(0, 3), (3, 1)]}, smooth=2, ax=ax) is ax
    smoothed, test = ax.get_legend_handles_labels()[0]
    np.testing.assert_array_equal(smoothed.get_ydata(), [4, 3, 1, np.nan])
    assert list(test.get_xdata()) == [0, 3]
    assert "NaN at step 3" in texts(ax)[0]


def test_gradients_by_layer(ax):
    model = nn.Sequential(*[nn.Linear(1, 1) for _ in range(3)])
    with pytest.raises(cg.GradientError, match="after backward"):
        viz.plot_gradients(model, ax=ax)
    (model[0].weight * 3 + model[0].bias * 4 + model[1].bias * 0).backward()
    viz.plot_gradients(model, ax=ax)
    assert ax.lines[0].get_ydata()[0] == pytest.approx(12.5**0.5)
    assert texts(ax) == ["0", "no gradient"]


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (lambda p: p[:, 0] - 0.25, [-1, 1]),
        (lambda p: (p[:, :1] - 0.25).sigmoid(), [0, 1]),
        (lambda p: cg.stack([0.5 - p[:, 0], p[:, 0]], 1), [0, 1]),
    ],
)
def test_the_boundary_lies_where_the_class_changes(ax, model, labels):
    viz.plot_decision_boundary(model, [[-1, 0], [1, 1]], labels, resolution=40, ax=ax)
    line = next(c for c in ax.collections if getattr(c, "filled", True) is False)
    np.testing.assert_allclose(line.get_paths()[0].vertices[:, 0], 0.25, atol=0.01)


def test_the_boundary_leaves_the_model_alone(ax):
    model = nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 3)).double()
    viz.plot_decision_boundary(model, X[:, :2], [0, 1, 2], resolution=10, ax=ax)
    assert model.training
    assert not model[0].running_mean.any()


def test_a_run_that_blows_up_does_not_hide_the_others(ax):
    calm, wild = [[2, 2], [1, 1], [0, 0]], [[2, 2 * (-3.0) ** n] for n in range(30)]
    viz.plot_paths(lambda p: (p**2).sum(), {"calm": calm, "wild": wild}, resolution=8, ax=ax)
    lines, labels = ax.get_legend_handles_labels()
    assert lines[0].get_xydata().tolist() == calm
    assert labels == ["calm", "wild (leaves the picture)"]
    assert max(np.abs(ax.get_ylim())) < 20


def test_filters_share_one_scale(ax):
    weights = np.arange(-4.0, 16).reshape(5, 1, 2, 2)
    viz.plot_filters(weights, limit=3, ax=ax)
    assert [image.get_clim() for image in ax.images] == [(-7, 7)] * 3
    np.testing.assert_array_equal(ax.images[2].get_array(), weights[2, 0])
    assert ax.get_title() == "the first 3 of 5 filters"


def test_colour_filters_and_feature_maps(ax):
    layer = nn.Conv2d(3, 2, 3)
    assert viz.plot_filters(layer).images[0].get_array().shape == (3, 3, 3)
    assert len(viz.plot_feature_maps(layer(cg.ones(1, 3, 5, 5)), ax=ax).images) == 2


def test_a_forward_step(ax):
    viz.plot_convolution(X, KERNEL, 1, ax=ax)
    assert "y[0, 1] = 1·1 + 2·2 + 4·0 + 5·(-1) = 0" in texts(ax)
    assert texts(ax)[texts(ax).index("kernel w") + 1 : texts(ax).index("output y")] == ["-2", "0"]


def test_a_backward_step_shows_the_sums_so_far(ax):
    shown = texts(viz.plot_convolution(X, KERNEL, 1, backward=True, ax=ax))
    y, dx, dw = map(shown.index, ["output y", "∂L/∂x so far", "∂L/∂w so far"])
    assert list(map(int, shown[y + 1 : dx])) == [1, 4, 4, 0, -1, -2, 0, 0, 0]
    assert list(map(int, shown[dx + 1 : dw])) == list((X[:2, :2] + 2 * X[:2, 1:]).flat)


def test_the_animation_has_each_step_twice():
    with matplotlib.rc_context({"figure.dpi": 20}):
        page = viz.animate_convolution(X[:2], KERNEL)._repr_html_()
    assert page.count("data:image/png") == 4


@pytest.mark.parametrize(
    ("plot", "mend"),
    [
        (lambda: viz.plot_losses(np.ones((4, 3))), "a dict"),
        (lambda: viz.plot_filters(nn.Linear(4, 2)), "Reshape"),
        (lambda: viz.plot_feature_maps(np.ones((2, 1, 3, 3))), r"maps\[0\]"),
        (lambda: viz.plot_decision_boundary(abs, X, [0, 1, 0]), "two features"),
        (lambda: viz.plot_paths(sum, [cg.ones(2)] * 3), "clone"),
        (lambda: viz.plot_convolution(np.ones((28, 28)), KERNEL), "Slice"),
        (lambda: viz.plot_convolution(X, KERNEL, 4), "0 to 3"),
    ],
)
def test_bad_input_names_the_mend(plot, mend):
    with pytest.raises(cg.ChalkgradError, match=mend):
        plot()
