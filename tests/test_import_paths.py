"""PyTorch's paths lead to our classes, and a name that we lack gets an error that says so."""

import importlib
import subprocess
import sys

import pytest
from pytorch_names import torch_names

import chalkgrad as cg
from chalkgrad.autograd import missing
from chalkgrad.import_paths import HOMES


def test_each_path_is_pytorchs_and_holds_the_same_names(torch):
    for path, home in HOMES.items():
        if path.split(".")[1] not in ("transforms", "models"):  # those are torchvision's
            ours = importlib.import_module(path)
            theirs = importlib.import_module(path.replace("chalkgrad", "torch"))
            shared = set(ours.__all__) & set(vars(theirs))
            assert shared, path
            assert all(getattr(ours, name) is getattr(sys.modules[home], name) for name in shared)


def test_paths_are_attributes_too():
    assert cg.distributions.multinomial.Multinomial is cg.distributions.Multinomial
    assert cg.nn.modules.conv.Conv2d is cg.nn.Conv2d
    assert cg.transforms.ToTensor is cg.datasets.transforms.ToTensor
    assert cg.random.manual_seed is cg.manual_seed


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("cg.fft", AttributeError),
        ("cg.nn.Conv3d", AttributeError),
        ("cg.nn.functional.grid_sample", AttributeError),
        ("cg.autograd.profiler", AttributeError),
        ("cg.linalg.eig", AttributeError),
        ("cg.ones(1).to_sparse()", AttributeError),
        ("cg.nn.Parameter(cg.ones(1)).to_sparse()", AttributeError),
        ("import chalkgrad.distributed.rpc", ImportError),
        ("from chalkgrad.nn import Conv3d", ImportError),
        ("from chalkgrad.nn.modules.conv import Conv3d", ImportError),
        ("from chalkgrad.utils.tensorboard import SummaryWriter", ImportError),
        ("from chalkgrad.datasets import SVHN", ImportError),
    ],
)
def test_a_name_that_only_pytorch_has(code, error):
    with pytest.raises(error, match="PyTorch has.*differences.md"):
        exec(code, {"cg": cg})


@pytest.mark.parametrize(
    "code", ["cg.zeroes", "cg.nn.Liner", "cg.ones(1).summ", "import chalkgrad.nnn"]
)
def test_a_slip_gets_pythons_own_words(code):
    with pytest.raises((AttributeError, ImportError), match="has no attribute|No module named"):
        exec(code, {"cg": cg})


def test_the_error_needs_no_pytorch(tmp_path):
    program = "import sys; sys.modules['torch'] = None; import chalkgrad; chalkgrad.fft"
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"PyTorch has fft" in run.stderr


def test_the_list_holds_only_pytorchs_names(torch):
    for namespace, names in torch_names(torch).items():
        assert missing.pytorch_names()[namespace] <= names, namespace
