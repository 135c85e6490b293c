"""Scalar functions and backpropagation, in the style of MiniTorch's first module."""

from chalkgrad.grading import Exercise


def formula(a, b):
    shared = a * b + 0.5
    return (shared.sigmoid() + (shared * shared + 1.0).log() * a - b.exp() / (a * a + 2.0)).exp()


def on_scalars(student, a, b):
    a, b = student.Scalar(float(a)), student.Scalar(float(b))
    out = ((shared := a * b) + a) * shared.sigmoid()

    def backward(dout):
        out.backward(float(dout))
        return a.derivative, b.derivative

    return out.data, backward


def two_numbers(rng):
    return 0.5 * rng.standard_normal(), 0.5 * rng.standard_normal()


EXERCISES = [
    Exercise("mul", lambda a, b: a * b, [(), ()], forward="Mul.forward", backward="Mul.backward"),
    Exercise("inv", lambda a: 1 / a, [()], layer="Inv"),
    Exercise(
        "chain rule", lambda a, b: (a * b + a) * (a * b).sigmoid(), [(), ()], adapter=on_scalars
    ),
    Exercise("engine", formula, two_numbers, engine="Scalar"),
]
