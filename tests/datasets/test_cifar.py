"""CIFAR-10, from a small archive in the published layout."""

import io
import tarfile

import pytest

import chalkgrad as cg


@pytest.fixture
def archive(tmp_path):
    """File n has one image, of label n. It is black, but for the green of row 1, column 2."""
    path = tmp_path / "cifar-10-binary.tar.gz"
    with tarfile.open(path, "w:gz") as tar:
        for n in (3, 0, 1, 5, 2, 4):
            record = bytearray([n] + [0] * 3072)
            record[1 + 1024 + 32 + 2] = 255
            part = f"data_batch_{n}" if n else "test_batch"
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{part}.bin")
            member.size = len(record)
            tar.addfile(member, io.BytesIO(record))
    return path


def test_images_and_labels(archive):
    assert cg.datasets.CIFAR10(archive.parent).targets == [1, 2, 3, 4, 5]
    [(image, label)] = cg.datasets.CIFAR10(archive.parent, False, cg.transforms.ToTensor())
    assert (image.shape, image.nonzero().tolist(), label) == ((3, 32, 32), [[1, 1, 2]], 0)


def test_a_damaged_or_missing_archive(archive):
    archive.write_bytes(archive.read_bytes()[:150])
    with pytest.raises(cg.InputError, match="cut off"):
        cg.datasets.CIFAR10(archive.parent)
    archive.unlink()
    with pytest.raises(FileNotFoundError, match="download=True"):
        cg.datasets.CIFAR10(archive.parent)
