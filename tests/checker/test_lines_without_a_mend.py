import numpy as np

from chalkgrad.checker import check_backward

INPUTS = tuple(np.random.default_rng(0).normal(size=(2, 4, 3)))


def forward(x, w):
    return 3 * x * w, (x, w)


def test_a_lost_factor_is_blamed_on_the_line_that_both_gradients_go_through():
    def backward(dout, cache):
        x, w = cache
        dproduct = dout * 0.37
        dx = dproduct * w
        dw = dproduct * x
        return dx, dw

    assert check_backward(forward, backward, INPUTS).line.text == "dproduct = dout * 0.37"


def test_a_line_that_serves_a_right_gradient_is_not_blamed():
    def backward(dout, cache):
        x, w = cache
        dproduct = dout * 3
        dx = dproduct * w
        dw = dproduct * x * 0.37
        return dx, dw

    assert check_backward(forward, backward, INPUTS).line.text == "dw = dproduct * x * 0.37"


def test_an_array_that_a_loop_fills_wrongly_is_not_blamed_on_its_return():
    def windows(x, w):
        return np.array([np.sum(x[i : i + 2] * w) for i in range(len(x) - 1)]), (x, w)

    def backward(dout, cache):
        x, w = cache
        dx = np.zeros_like(x)
        for i in range(len(dout)):
            dx[i : i + 2] = dout[i] * w
        return dx, sum(dout[i] * x[i : i + 2] for i in range(len(dout)))

    report = check_backward(windows, backward, (INPUTS[0], INPUTS[1][:2]))
    assert report.wrong_names == ("x",)
    assert report.line.text == "dx[i : i + 2] = dout[i] * w"


def test_the_line_that_lays_out_the_gradient_is_named_too():
    def mix(x, w):
        out = np.tanh((w @ x).reshape(2, 2, 3).transpose(2, 0, 1))
        return out, (x, w, out)

    def backward(dout, cache):
        x, w, out = cache
        dz = dout * (1 - out**2)
        flat = dz.reshape(4, 3)
        dw = flat @ x.T
        return w.T @ dz.transpose(1, 2, 0).reshape(4, 3), dw

    report = check_backward(mix, backward, (INPUTS[0][:2], INPUTS[1][:, :2]))
    number = backward.__code__.co_firstlineno + 3
    assert f"what it takes from line {number}." in report.cause, str(report)
