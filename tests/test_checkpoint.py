"""save and load: round trips, PyTorch's files, exact resumption, and files that are refused."""

import io
import json
import math
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import chalkgrad as cg
from chalkgrad import nn
from chalkgrad.utils.data import DataLoader, TensorDataset

DTYPES = ["float16", "float32", "float64", "uint8", "int8", "int16", "int32", "int64", "bool"]
ARRAYS = arrays(st.sampled_from(DTYPES), array_shapes(min_dims=0, min_side=0, max_side=2))
KEYS = st.sampled_from(["a", "b", "a.b", "", "tensor", "__metadata__", "é", 0, "0", None, (1, 2)])
CHECKPOINTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | ARRAYS.map(cg.tensor),
    lambda part: st.lists(part) | st.tuples(part, ARRAYS) | st.dictionaries(KEYS, part),
    max_leaves=8,
)


def saved(value):
    file = io.BytesIO()
    cg.save(value, file)
    return file.getvalue()


def loaded(content):
    return cg.load(io.BytesIO(content))


def exactly(value):
    """A form that compares types, order and every bit."""
    if isinstance(value, cg.Tensor):
        return "tensor", value.requires_grad, exactly(value.detach().numpy())
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        return "dict", exactly(list(value.items()))
    return (type(value), [*map(exactly, value)]) if isinstance(value, list | tuple) else repr(value)


@given(CHECKPOINTS)
def test_what_is_saved_comes_back(value):
    assert exactly(loaded(saved(value))) == exactly(value)


def test_views_clashing_names_and_numpy_s_numbers():
    w = cg.arange(6.0).reshape(2, 3).requires_grad_()
    value = {"a.b": w.T, "a": {"b": w[:, ::2]}, "wide": cg.ones(1).expand(3)}
    assert exactly(loaded(saved(value))) == exactly(value)
    numbers = [np.float32(0.5), np.float64("inf"), np.int64(3), np.True_]
    assert exactly(loaded(saved(numbers))) == exactly([0.5, math.inf, 3, True])


def test_what_is_loaded_can_be_written_to():
    tensor, array = loaded(saved([cg.ones(2), np.ones(2)]))
    tensor[0] = array[0] = 5
    assert tensor.tolist() == array.tolist() == [5, 1]


def test_a_file_of_version_1_still_loads():
    expected = {
        "model": {"weight": cg.tensor([[1.0, -2.0]]), "count": cg.tensor(7)},
        "w": cg.tensor([0.5], dtype=cg.float64, requires_grad=True),
        "state": {0: {"betas": (0.9, 0.999)}},
        "history": [np.array([1, 2], np.uint8), math.inf, None, True, "naïve"],
    }
    found = cg.load(Path(__file__).parent / "stored" / "checkpoint_version_1.safetensors")
    assert exactly(found) == exactly(expected)


def test_pytorch_reads_our_weights_and_we_read_its(torch, tmp_path):
    from safetensors.torch import load_file, save_file

    def network(T):
        return T.nn.Sequential(T.nn.Linear(3, 4), T.nn.BatchNorm1d(4)).eval()

    x, path = [[1.0, 2.0, 3.0]], tmp_path / "weights.safetensors"
    ours, theirs = network(cg), network(torch)
    cg.save(ours.state_dict(), path)
    theirs.load_state_dict(load_file(path))
    np.testing.assert_allclose(
        ours(cg.tensor(x)).tolist(), theirs(torch.tensor(x)).tolist(), 0, 1e-6
    )
    theirs = network(torch)
    save_file(theirs.state_dict(), path)
    ours.load_state_dict(cg.load(path, map_location="cpu", weights_only=True))
    np.testing.assert_allclose(
        ours(cg.tensor(x)).tolist(), theirs(torch.tensor(x)).tolist(), 0, 1e-6
    )

    halves = torch.randn(5).bfloat16()
    save_file({"w": halves}, path)
    assert cg.load(path)["w"].tolist() == halves.tolist()
    torch.save(theirs.state_dict(), path)
    with pytest.raises(cg.InputError, match="save_file"):
        cg.load(path)


@pytest.mark.parametrize("kind", ["SGD", "AdamW", "RMSprop", "Adagrad", "Adadelta"])
def test_training_resumes_exactly(tmp_path, kind):
    loader = DataLoader(TensorDataset(*cg.datasets.moons(40, seed=0)), 20, shuffle=True)

    def start(seed):
        cg.manual_seed(seed)
        model = nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))
        momentum = {"momentum": 0.9} if kind == "SGD" else {}
        optimizer = getattr(cg.optim, kind)(model.parameters(), lr=0.1, **momentum)
        return model, optimizer, cg.optim.lr_scheduler.CosineAnnealingLR(optimizer, 5)

    def train(model, optimizer, schedule):
        for _ in range(2):
            for x, y in loader:
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(x), y).backward()
                optimizer.step()
            schedule.step()
        return exactly(model.state_dict())

    run = start(0)
    train(*run)
    cg.save([[part.state_dict() for part in run], cg.get_rng_state()], tmp_path / "run.pt")
    expected = train(*run)
    run, (states, random) = start(1), cg.load(tmp_path / "run.pt")
    for part, state in zip(run, states):
        part.load_state_dict(state)
    cg.set_rng_state(random)
    assert train(*run) == expected


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    cg.save(1, tmp_path / "run")
    with pytest.raises(cg.DTypeError, match=r"Linear at \['model'\]\[0\].*state_dict"):
        cg.save({"model": [nn.Linear(1, 1)]}, tmp_path / "run")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        cg.save(2, tmp_path / "run")
    assert [cg.load(path) for path in tmp_path.iterdir()] == [1]


def test_what_cannot_be_saved():
    loop = []
    loop.append(loop)
    for value, message in [(loop, "contain itself"), (np.array(["a"]), "tolist"), ({1}, "the set")]:
        with pytest.raises(cg.ChalkgradError, match=message):
            saved(value)
    with pytest.raises(TypeError, match="path second"):
        cg.save("model.pt", {})


def test_a_file_cut_off_anywhere_is_refused():
    content = saved({"w": cg.ones(3)})
    for length in range(len(content)):
        with pytest.raises(cg.InputError, match="cut off|only the start"):
            loaded(content[:length])


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_is_refused_and_runs_nothing(tmp_path, protocol):
    class Telltale:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(cg.InputError, match="pickle"):
        loaded(pickle.dumps(Telltale(), protocol))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("version", "structure", "message"),
    [
        ("2", "null", "Upgrade"),
        ("1", "{", "damaged"),
        ("1", json.dumps({"array": "missing"}), "damaged"),
        ("1", json.dumps({"object": "w"}), "damaged"),
        ("1", json.dumps({"dict": [[1]]}), "damaged"),
        ("1", "[" * 5000 + "]" * 5000, "damaged"),
    ],
    ids=range(6),
)
def test_a_structure_that_cannot_be_read(version, structure, message):
    metadata = {"chalkgrad.version": version, "chalkgrad.structure": structure}
    with pytest.raises(cg.InputError, match=message):
        loaded(safetensors.numpy.save({"w": np.ones(1)}, metadata))
