"""Programs as PyTorch courses write them give the same losses with only the import changed.

The two libraries draw different random numbers from one seed. So the run under PyTorch notes each
draw that the program asks for, and each weight that it hands to an optimizer, and the run under
chalkgrad starts from those. Each program leaves its results in a list called `losses`.
"""

import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import chalkgrad as cg

PROGRAMS = sorted(Path(__file__).with_name("courses").glob("*.py"))
DRAWS = ["rand", "rand_like", "randint", "randn", "randn_like", "randperm", "normal", "multinomial"]


def run(program, library):
    source = re.sub(r"\btorch\b", library, program.read_text())
    variables = {"__name__": "__main__"}
    exec(compile(source, str(program), "exec"), variables)
    return variables["losses"]


def show_random_tensors(patch, T, program, see):
    def shown(draw):
        def call(*args, **kwargs):
            result = draw(*args, **kwargs)
            if sys._getframe(1).f_code.co_filename == str(program):
                see(result)
            return result

        return call

    def add_param_group(self, group, add=T.optim.Optimizer.add_param_group):
        add(self, group)
        for parameter in self.param_groups[-1]["params"]:
            see(parameter)

    for name in DRAWS:
        patch.setattr(T, name, shown(getattr(T, name)))
    patch.setattr(T.optim.Optimizer, "add_param_group", add_param_group)


@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_losses_agree_with_pytorch(program, torch, monkeypatch):
    noted = []

    def note(tensor):
        noted.append(tensor.detach().numpy().copy())

    def replay(tensor):
        values = noted.pop(0)
        assert (tensor.shape, tensor.dtype) == (values.shape, values.dtype)
        tensor.data.copy_(cg.tensor(values))

    show_random_tensors(monkeypatch, torch, program, note)
    show_random_tensors(monkeypatch, cg, program, replay)
    expected = run(program, "torch")
    found = run(program, "chalkgrad")
    assert not noted and len(expected) >= 5
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_right_program_runs_without_a_warning(program):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.isfinite(run(program, "chalkgrad")).all()
