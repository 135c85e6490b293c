"""Modules that take part in their own saving and loading, against PyTorch."""

import pytest

import chalkgrad as cg
from chalkgrad import nn


def customised(T):
    class Vocabulary(T.nn.Linear):
        words = ()

        def get_extra_state(self):
            return list(self.words)

        def set_extra_state(self, state):
            self.words = state

    class Forgetful(T.nn.Linear):
        def state_dict(self, *args, **kwargs):
            state = super().state_dict(*args, **kwargs)
            del state[kwargs["prefix"] + "bias"]
            return state

    class Renamed(T.nn.Linear):
        _version = 3

        def _save_to_state_dict(self, destination, prefix, keep_vars):
            super()._save_to_state_dict(destination, prefix, keep_vars)
            destination[prefix + "double"] = 2 * destination.pop(prefix + "weight")

        def _load_from_state_dict(self, state, prefix, metadata, *others):
            self.loaded_version = metadata.get("version")
            state[prefix + "weight"] = state.pop(prefix + "double") / 2
            super()._load_from_state_dict(state, prefix, metadata, *others)

    return T.nn.Sequential(Vocabulary(2, 2), T.nn.Sequential(Forgetful(2, 2)), Renamed(2, 2))


def test_overrides_take_part_as_in_pytorch(torch):
    def run(T):
        old, new = customised(T), customised(T)
        old[0].words = ["a"]
        state = old.state_dict()
        state["1.stray"] = state["1.0._extra_state"] = T.ones(1)
        keys = new.load_state_dict(state, strict=False)
        assert T.equal(new[2].weight, old[2].weight)
        return list(state), tuple(keys), new[0].words, new[2].loaded_version

    assert run(cg) == run(torch)


def test_extra_state_survives_a_file(tmp_path):
    old, new = customised(cg)[0], customised(cg)[0]
    old.words = ["a", "b"]
    cg.save(old.state_dict(), tmp_path / "model.safetensors")
    new.load_state_dict(cg.load(tmp_path / "model.safetensors"))
    assert new.words == ["a", "b"]


def test_a_failed_load_puts_everything_back():
    old, new = customised(cg), customised(cg)
    old[0].words, new[0].words, before = ["a"], ["b"], new[0].weight.tolist()
    with pytest.raises(cg.ShapeError, match=r"Missing key\(s\): 1.0.bias"):
        new.load_state_dict(old.state_dict())
    assert (new[0].words, new[0].weight.tolist()) == (["b"], before)


def test_extra_state_that_has_no_place_is_refused():
    with pytest.raises(cg.ShapeError, match="Unexpected.*_extra_state"):
        nn.Linear(2, 2).load_state_dict(customised(cg)[0].state_dict())
