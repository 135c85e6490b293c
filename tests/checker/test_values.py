"""A student's own scalar engine."""

import math

import pytest

from chalkgrad.autograd.support.errors import InputError
from chalkgrad.checker import check_value


def value_class(bug=None):
    class Value:
        def __init__(self, data, parents=(), op=""):
            self.data, self.grad, self.parents, self.op = data, 0, parents, op

        def __add__(self, other):
            return Value(self.data + other.data, ((self, 1), (other, 1)), "add")

        def __mul__(self, other):
            return Value(self.data * other.data, ((self, other.data), (other, self.data)), "mul")

        def tanh(self):
            t = math.tanh(self.data)
            return Value(t, ((self, 1 - t if bug == "tanh" else 1 - t * t),), "tanh")

        def relu(self):
            return Value(max(self.data, 0), ((self, self.data > 0 or bug == "gate"),), "relu")

        def backward(self):
            order = []

            def visit(node):
                if node not in order or bug == "revisits":
                    if bug == "preorder":
                        order.insert(0, node)
                    for parent, _ in node.parents:
                        visit(parent)
                    if bug != "preorder":
                        order.append(node)

            visit(self)
            self.grad = 0 if bug == "no start" else 1
            for node in reversed(order):
                for parent, local in node.parents:
                    share = local * (1 if bug == f"{node.op} alone" else node.grad)
                    share += parent.grad * (bug == "adds itself")
                    parent.grad = share if bug == f"{node.op} assigns" else parent.grad + share

    return Value


def test_a_right_class_passes():
    report = check_value(value_class())
    assert report.summary == "The gradients of a * b, a + b, a.tanh() and a.relu() are right."


@pytest.mark.parametrize(
    ("bug", "fault", "words"),
    [
        ("tanh", "other", "a.tanh()"),
        ("gate", "mask", "a.relu()"),
        ("adds itself", "other", "exactly once"),
        ("mul alone", "upstream-ignored", "a * b"),
        ("add alone", "upstream-ignored", "a + b"),
        ("add assigns", "overwrite", "a + b"),
        ("tanh assigns", "overwrite", "a.tanh()"),
        ("no start", "zero", "set the grad of the root"),
        ("revisits", "other", "topological"),
        ("preorder", "other", "topological"),
    ],
)
def test_a_bug_is_traced_to_its_operation(bug, fault, words):
    report = check_value(value_class(bug))
    assert report.fault == fault, str(report)
    assert words in " ".join(str(report).split())


def test_an_expression_of_ones_own():
    def neuron(w, x):
        return (w * x + w).tanh()

    assert check_value(value_class(), neuron, (0.3, 2)).right == ("dw", "dx")
    report = check_value(value_class("mul assigns"), neuron, (0.3, 2))
    assert (report.wrong_inputs, report.fault) == ((0,), "overwrite")


def test_an_instance_is_not_a_class():
    with pytest.raises(InputError, match="needs a class"):
        check_value(value_class()(2.0))
