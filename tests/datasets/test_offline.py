"""The data sets that need no network."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import datasets
from chalkgrad.datasets import transforms


def test_xor():
    x, y = datasets.xor()
    assert (x.dtype, y.dtype) == (cg.float32, cg.int64)
    assert dict(zip(map(tuple, x.tolist()), y.tolist())) == {
        (a, b): int(a != b) for a in (0, 1) for b in (0, 1)
    }


def test_moons_lie_on_two_half_circles():
    x, y = (part.numpy() for part in datasets.moons(101, noise=0))
    offsets = x - np.array([[0, 0], [1, 0.5]])[y]
    np.testing.assert_allclose(np.hypot(*offsets.T), 1, rtol=1e-6)
    assert (offsets[:, 1] * (1 - 2 * y) > -1e-6).all()
    assert np.bincount(y).tolist() == [51, 50]


def test_each_spiral_is_the_first_one_turned():
    x, y = (part.numpy() for part in datasets.spirals(40, noise=0, classes=4))
    arms = [sorted(x[y == k] @ [1, 1j], key=abs) for k in range(4)]
    np.testing.assert_allclose(arms, np.outer([1, 1j, -1, -1j], arms[0]), atol=1e-6)


@pytest.mark.parametrize("make", [datasets.moons, datasets.spirals])
def test_seeds_and_noise(make):
    cg.manual_seed(0)
    first, second = make()[0].tolist(), make()[0].tolist()
    cg.manual_seed(0)
    assert make()[0].tolist() == first != second
    errors = make(2000, 0.2, seed=1)[0] - make(2000, 0, seed=1)[0]
    assert errors.std().item() == pytest.approx(0.2, rel=0.05)
    for bad in [(1,), (10.5,), (10, -1)]:
        with pytest.raises(cg.InputError):
            make(*bad)


def test_digits_and_their_split():
    images, labels = datasets.digits()
    assert images.shape == (1797, 1, 8, 8)
    assert (images[0, 0, 0] * 16).tolist() == [0, 0, 5, 13, 9, 1, 0, 0]
    assert np.bincount(labels.numpy()).tolist() == [
        178,
        182,
        177,
        183,
        181,
        182,
        181,
        179,
        174,
        180,
    ]
    (x, y), (test_x, test_y) = ([p.numpy() for p in datasets.digits(t)] for t in (True, False))
    assert len(x) + len(test_x) == 1797
    assert not {a.tobytes() for a in x} & {a.tobytes() for a in test_x}
    nearest = [((x - image) ** 2).sum((1, 2, 3)).argmin() for image in test_x]
    assert (y[nearest] == test_y).mean() > 0.95
    with pytest.raises(cg.InputError, match="train=False"):
        datasets.digits("test")


def test_the_photograph_has_a_pale_sky_and_a_red_building():
    colour, gray = datasets.photograph(), datasets.photograph(gray=True)
    assert (colour.shape, gray.shape, gray.dtype) == ((3, 224, 224), (1, 224, 224), cg.float32)
    assert 0.8 < gray[0, :10].mean() < 1
    red, _, blue = colour[:, 70:180, 50:150].mean((1, 2))
    assert red > blue


def test_transforms():
    pixels = np.array([[[0, 255], [51, 102]]], np.uint8)  # one row, two columns, two channels
    steps = [transforms.ToTensor(), transforms.Normalize((0, 0.5), (1, 0.5))]
    image = transforms.Compose([*steps, transforms.Lambda(cg.flatten)])(pixels)
    assert image.dtype == cg.float32
    np.testing.assert_allclose(image.tolist(), [0, 0.2, 1, -0.2], rtol=1e-6)
    with pytest.raises(cg.ShapeError, match="each channel"):
        transforms.Compose(steps)(pixels[..., 0])
    with pytest.raises(cg.DTypeError, match="ToTensor"):
        transforms.Compose(steps[::-1])(pixels)
