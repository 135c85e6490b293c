"""A forgotten zero_grad() warns once, and no right way of handling gradients does."""

import warnings

import pytest

import chalkgrad as cg


def warnings_from(program, steps=5):
    w = cg.tensor([1.0, -2.0], requires_grad=True)
    optimizer = cg.optim.SGD([w], lr=0.01)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for step in range(steps):
            program(w, optimizer, lambda: (w**2).sum(), step)
    return caught


def forgets(w, optimizer, loss, step):
    loss().backward()
    optimizer.step()


def forgets_and_clips(w, optimizer, loss, step):
    loss().backward()
    w.grad.mul_(0.1)
    optimizer.step()


def forgets_and_logs(w, optimizer, loss, step):
    loss().backward()
    w.grad.data.norm()
    optimizer.step()


def clears_only_at_first(w, optimizer, loss, step):
    if step < 2:
        optimizer.zero_grad()
    forgets(w, optimizer, loss, step)


@pytest.mark.parametrize(
    "program", [forgets, forgets_and_clips, forgets_and_logs, clears_only_at_first]
)
def test_piling_up_warns_once_at_the_user_s_line(program):
    (warning,) = warnings_from(program)
    assert "optimizer.zero_grad()" in str(warning.message)
    assert warning.filename == __file__


def test_clearing_only_once_an_epoch_warns():
    def clears_every_other_step(w, optimizer, loss, step):
        if step % 2 == 0:
            optimizer.zero_grad()
        forgets(w, optimizer, loss, step)

    assert len(warnings_from(clears_every_other_step, steps=2)) == 1


def test_the_second_step_is_enough():
    assert len(warnings_from(forgets, steps=2)) == 1


CLEARINGS = {
    "zero_grad": lambda w, optimizer: optimizer.zero_grad(),
    "zero_grad to zeros": lambda w, optimizer: optimizer.zero_grad(set_to_none=False),
    "None": lambda w, optimizer: setattr(w, "grad", None),
    "new zeros": lambda w, optimizer: setattr(w, "grad", cg.zeros(2)),
    "zero_": lambda w, optimizer: w.grad.zero_(),
    "data.zero_": lambda w, optimizer: w.grad.data.zero_(),
    "times 0": lambda w, optimizer: w.grad.mul_(0),
    "data = zeros": lambda w, optimizer: setattr(w.grad, "data", cg.zeros(2)),
}


@pytest.mark.parametrize("clear", CLEARINGS.values(), ids=CLEARINGS)
def test_right_programs_see_no_warning(clear):
    def accumulates(w, optimizer, loss, step):
        for _ in range(3):
            loss().backward()
        optimizer.step()
        clear(w, optimizer)

    def like_a_discriminator(w, optimizer, loss, step):
        loss().backward()  # the generator's loss passes through it
        clear(w, optimizer)
        loss().backward()
        optimizer.step()

    def steps_twice(w, optimizer, loss, step):
        loss().backward()
        optimizer.step()
        optimizer.step()
        clear(w, optimizer)

    for program in (accumulates, like_a_discriminator, steps_twice):
        assert not warnings_from(program)


@pytest.mark.parametrize("in_place", [False, True])
def test_gradients_that_are_set_by_hand_see_no_warning(in_place):
    def program(w, optimizer, loss, step):
        (gradient,) = cg.autograd.grad(loss(), w)
        if in_place and step:
            w.grad.copy_(gradient)
        else:
            w.grad = gradient
        optimizer.step()

    assert not warnings_from(program)
