"""Transforms against Pillow and PyTorch, on which torchvision's are built; and image grids."""

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import transforms as T

Image = pytest.importorskip("PIL.Image")
PIXELS = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)


@pytest.mark.parametrize(("size", "shape"), [(4, (4, 5)), ((20, 7), (20, 7))])
def test_resize(torch, size, shape):
    expected = Image.fromarray(PIXELS).resize(shape[::-1], Image.Resampling.BILINEAR)
    np.testing.assert_array_equal(T.Resize(size)(PIXELS), expected)
    image = T.ToTensor()(PIXELS)
    for antialias in (True, False):
        expected = torch.nn.functional.interpolate(
            torch.tensor(image.numpy())[None], shape, mode="bilinear", antialias=antialias
        )
        np.testing.assert_allclose(
            T.Resize(size, antialias=antialias)(image), expected[0], atol=1e-5
        )


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (T.CenterCrop((5, 4)), PIXELS[2:7, 4:8]),
        (T.CenterCrop(12), np.pad(PIXELS, [(1, 2), (0, 0), (0, 0)])),
        (T.Pad((1, 2), 7), np.pad(PIXELS, [(2, 2), (1, 1), (0, 0)], constant_values=7)),
        (
            T.Pad((1, 2, 3, 4), padding_mode="reflect"),
            np.pad(PIXELS, [(2, 4), (1, 3), (0, 0)], "reflect"),
        ),
        (T.RandomHorizontalFlip(1), PIXELS[:, ::-1]),
        (T.RandomVerticalFlip(1), PIXELS[::-1]),
        (T.RandomVerticalFlip(0), PIXELS),
        (T.RandomRotation((25, 25)), np.array(Image.fromarray(PIXELS).rotate(25))),
        (T.RandomResizedCrop((9, 9), scale=(2, 2), ratio=(1, 1)), PIXELS[:, 1:10]),
    ],
)
def test_arrays_pictures_and_tensors_alike(transform, expected):
    np.testing.assert_array_equal(transform(Image.fromarray(PIXELS)), expected, strict=True)
    np.testing.assert_array_equal(transform(PIXELS[..., 0]), expected[..., 0], strict=True)
    np.testing.assert_array_equal(
        transform(cg.tensor(PIXELS).permute(2, 0, 1)).permute(1, 2, 0), expected
    )


def test_grayscale():
    np.testing.assert_array_equal(T.Grayscale()(PIXELS), Image.fromarray(PIXELS).convert("L"))


def test_a_random_crop_reaches_every_place():
    cg.manual_seed(0)
    image = cg.arange(9).reshape(1, 3, 3)
    assert {T.RandomCrop(2)(image)[0, 0, 0].item() for _ in range(40)} == {0, 1, 3, 4}
    with pytest.raises(cg.ShapeError, match="pad_if_needed"):
        T.RandomCrop(4)(image)


def test_a_saved_grid(tmp_path):
    images = cg.tensor([-1.0, 0.0, 4.0], requires_grad=True).reshape(3, 1, 1, 1)
    cg.utils.save_image(
        images, tmp_path / "grid.png", nrow=2, padding=1, normalize=True, pad_value=0.4
    )
    expected = np.full((5, 5, 3), 102)
    expected[1, 1], expected[1, 3], expected[3, 1] = 0, 51, 255
    np.testing.assert_array_equal(Image.open(tmp_path / "grid.png"), expected)
