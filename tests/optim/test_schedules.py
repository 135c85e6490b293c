"""Each schedule gives PyTorch's rates, and goes on from a checkpoint."""

import io

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad.optim import lr_scheduler

SCHEDULES = {
    "step": lambda S, o: S.StepLR(o, 3, 0.5),
    "multi-step": lambda S, o: S.MultiStepLR(o, [0, 9, 4, 4], 0.5),
    "exponential": lambda S, o: S.ExponentialLR(o, 0.9),
    "linear": lambda S, o: S.LinearLR(o, 0.1, 0.8, 12),
    "cosine, past its end": lambda S, o: S.CosineAnnealingLR(o, 6, 0.01),
    "restarts": lambda S, o: S.CosineAnnealingWarmRestarts(o, 4),
    "longer restarts": lambda S, o: S.CosineAnnealingWarmRestarts(o, 2, 2, 0.01),
    "lambda": lambda S, o: S.LambdaLR(o, lambda epoch: 1 / (1 + epoch)),
    "lambdas": lambda S, o: S.LambdaLR(o, [lambda epoch: epoch, lambda epoch: 0.9**epoch]),
    "one cycle": lambda S, o: S.OneCycleLR(o, [1.0, 2.0], epochs=4, steps_per_epoch=5),
    "one straight cycle": lambda S, o: S.OneCycleLR(o, 1.0, 25, anneal_strategy="linear"),
    "warm-up, then cosine": lambda S, o: S.SequentialLR(
        o, [S.LinearLR(o, 0.1, total_iters=4), S.CosineAnnealingLR(o, 16)], [4]
    ),
    "plateau": lambda S, o: S.ReduceLROnPlateau(o, patience=1, cooldown=2, min_lr=[0.002, 0]),
    "plateau of a score": lambda S, o: S.ReduceLROnPlateau(o, "max", 0.5, 2, 0.3, "abs"),
}
each_schedule = pytest.mark.parametrize("make", SCHEDULES.values(), ids=SCHEDULES)


def build(T, make, kind="SGD"):
    w, b = T.ones(1, requires_grad=True), T.ones(1, requires_grad=True)
    optimizer = getattr(T.optim, kind)([{"params": w}, {"params": b, "lr": 0.5}], lr=0.1)
    return optimizer, make(T.optim.lr_scheduler, optimizer)


def rates(optimizer, schedule, epochs):
    seen = []
    for epoch in epochs:
        group = optimizer.param_groups[0]
        momentum = group.get("betas") or [group["momentum"]]
        seen.append([group["lr"], *schedule.get_last_lr(), *momentum])
        optimizer.step()
        schedule.step(*[np.sin(epoch)] if hasattr(schedule, "patience") else [])
    return seen


@each_schedule
@pytest.mark.parametrize("kind", ["SGD", "Adam"])
def test_rates_match_pytorch(torch, make, kind):
    ours, theirs = (rates(*build(T, make, kind), range(20)) for T in (cg, torch))
    np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-15)


@each_schedule
def test_a_schedule_resumes_exactly(make):
    whole, first, second = (build(cg, make) for _ in range(3))
    rates(*first, range(7))
    file = io.BytesIO()
    cg.save([part.state_dict() for part in first], file)
    for part, saved in zip(second, cg.load(io.BytesIO(file.getvalue()))):
        part.load_state_dict(saved)
    assert rates(*second, range(7, 20)) == rates(*whole, range(20))[7:]


def test_two_schedules_multiply():
    optimizer, first = build(cg, SCHEDULES["exponential"])
    second = lr_scheduler.StepLR(optimizer, 2, 0.5)
    for _ in range(4):
        first.step()
        second.step()
    assert optimizer.param_groups[0]["lr"] == pytest.approx(0.1 * 0.9**4 * 0.5**2)


def test_restarts_take_a_fraction_of_an_epoch():
    _, schedule = build(cg, SCHEDULES["longer restarts"])
    schedule.step(2 + 4 / 3)  # a third of the way down the second wave, where cos is 1/2
    assert schedule.get_last_lr()[0] == pytest.approx(0.01 + 0.09 * 0.75)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda S, o: S.StepLR(o, 0), "above 0"),
        (lambda S, o: S.StepLR(o.param_groups, 1), "takes an optimizer"),
        (lambda S, o: S.StepLR(o, 1, last_epoch=3), "load the optimizer's state"),
        (lambda S, o: S.LambdaLR(o, [abs]), "1 of lr_lambda for 2"),
        (lambda S, o: S.OneCycleLR(o, 1.0), "total_steps"),
        (lambda S, o: rates(o, S.OneCycleLR(o, 1.0, 5), range(6)), "is over"),
    ],
)
def test_mistakes_name_their_mend(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build(cg, make)
