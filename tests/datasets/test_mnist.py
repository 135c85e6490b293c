"""IDX files from a folder, and downloads from a server on loopback."""

import gzip
import hashlib
import os
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

import chalkgrad as cg
from chalkgrad import datasets

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 28, 28), np.uint8)
FILES = {
    "t10k-images-idx3-ubyte": struct.pack(">4I", 2051, 3, 28, 28) + IMAGES.tobytes(),
    "t10k-labels-idx1-ubyte": struct.pack(">2I", 2049, 3) + bytes([7, 2, 1]),
}
ZIPPED = {name: gzip.compress(content) for name, content in FILES.items()}
DEBIAN = Path("/usr/share/datasets/fashion-mnist")


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        fault, content = self.server.fault, ZIPPED[self.path[1:-3]]
        self.send_response(404 if fault == "missing" else 200)
        if fault != "cut off, with no length":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if fault.startswith("cut off"):
            content = content[:20]
        self.wfile.write(content[::-1] if fault == "another file" else content)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Every test here has this in place of the real mirrors, and a cache of its own."""
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.fault = [], ""
        sums = {name: hashlib.md5(content).hexdigest() for name, content in ZIPPED.items()}
        for kind in (datasets.MNIST, datasets.FashionMNIST):
            monkeypatch.setattr(kind, "mirror", f"http://127.0.0.1:{server.server_port}/")
            monkeypatch.setattr(kind, "checksums", sums)
        monkeypatch.setenv("CHALKGRAD_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.002,), daemon=True).start()
        yield server
        server.shutdown()


def assert_right(examples):
    images, labels = examples
    np.testing.assert_array_equal(images.numpy(), np.float32(IMAGES[:, None]) / 255, strict=True)
    assert (labels.tolist(), labels.dtype) == ([7, 2, 1], cg.int64)


def test_a_download_shows_progress_and_happens_once(server, capsys):
    assert_right(datasets.mnist(train=False))
    assert "100%" in capsys.readouterr().err
    assert_right(datasets.mnist(train=False))
    assert len(server.requests) == 2
    datasets.fashion_mnist(train=False)  # files of the same names, which are not MNIST's
    assert len(server.requests) == 4


@pytest.mark.parametrize("fault", ["cut off", "cut off, with no length", "another file", "missing"])
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, tmp_path, fault):
    server.fault = fault
    with pytest.raises(datasets.DownloadError, match="Try again"):
        datasets.mnist(train=False)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    server.fault = ""
    assert_right(datasets.mnist(train=False))


def test_a_named_folder_is_filled_only_on_request(server, tmp_path):
    with pytest.raises(FileNotFoundError, match="download=True"):
        datasets.mnist(tmp_path / "data", train=False)
    assert not server.requests
    datasets.mnist(tmp_path / "data", train=False, download=True)
    assert_right(datasets.mnist(tmp_path / "data", train=False))


@pytest.mark.parametrize(
    ("spell", "contents"),
    [
        ("{}".format, FILES),
        ("{}.gz".format, ZIPPED),
        ("{}.gz".format, FILES),
        (lambda name: name.replace("-idx", ".idx"), FILES),
        (lambda name: f"{name}.gz".upper(), ZIPPED),
    ],
)
def test_files_as_people_have_them(tmp_path, spell, contents):
    for name, content in contents.items():
        (tmp_path / spell(name)).write_bytes(content)
    assert_right(datasets.mnist(str(tmp_path), train=False))


@pytest.mark.parametrize("place", ["raw/{name}", "{name}/{name}", "{name}/{dotted}"])
def test_files_one_folder_down(tmp_path, place):
    for name, content in FILES.items():
        path = tmp_path / place.format(name=name, dotted=name.replace("-idx", ".idx"))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    assert_right(datasets.mnist(tmp_path, train=False))


LABELS = FILES["t10k-labels-idx1-ubyte"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an IDX file"),
        (FILES["t10k-images-idx3-ubyte"], "not an IDX file of labels"),
        (LABELS[:6], "cut off"),
        (LABELS[:-1], "fewer entries"),
        (LABELS + b"\0", "more entries"),
        (gzip.compress(LABELS)[:-3], "cut off"),
        (struct.pack(">2I", 2049, 2**32 - 1), "limit"),
        (struct.pack(">2I", 2049, 1) + b"\0", "3 t10k images but 1 labels"),
    ],
    ids=range(8),
)
def test_bad_files(tmp_path, content, message):
    for name, good in FILES.items():
        (tmp_path / name).write_bytes(content if "labels" in name else good)
    with pytest.raises(cg.InputError, match=message):
        datasets.mnist(tmp_path, train=False)


def test_torchvision_s_spelling(tmp_path):
    data = datasets.MNIST(tmp_path, False, datasets.transforms.ToTensor(), download=True)
    assert_right(next(iter(cg.utils.data.DataLoader(data, batch_size=3))))


@pytest.mark.parametrize("kind", [list, np.array, cg.tensor])
def test_a_program_may_relabel_the_images(kind):
    data = datasets.MNIST(train=False)
    data.targets = kind([1, 0, 1])
    assert [data[i][1] for i in range(3)] == data.tensors()[1].tolist() == [1, 0, 1]


@pytest.mark.skipif(not DEBIAN.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_the_real_fashion_mnist():
    images, labels = datasets.fashion_mnist(DEBIAN, train=False)
    assert images.shape == (10000, 1, 28, 28)
    assert np.bincount(labels.numpy()).tolist() == [1000] * 10
    assert datasets.FashionMNIST.classes[labels[0]] == "Ankle boot"


@pytest.mark.skipif(os.name != "posix", reason="needs a umask")
@pytest.mark.parametrize("umask", [0o002, 0o022, 0o077])
def test_files_get_the_mode_that_the_umask_gives(server, tmp_path, umask):
    before = os.umask(umask)
    try:
        datasets.mnist(tmp_path / "shared", train=False, download=True)
        cg.save({"w": cg.ones(2)}, tmp_path / "shared" / "w.safetensors")
    finally:
        os.umask(before)
    modes = [(path.is_dir(), path.stat().st_mode & 0o777) for path in tmp_path.glob("shared/**/*")]
    assert [mode for is_dir, mode in modes if not is_dir] == [0o666 & ~umask] * 3
    assert all(mode == 0o777 & ~umask for is_dir, mode in modes if is_dir)
