"""Small data sets for lessons. Each function returns tensors: inputs, then class labels."""

from ..import_paths import stands_for_pytorch
from . import transforms
from .cifar import CIFAR10
from .download import DownloadError
from .mnist_family import MNIST, FashionMNIST, fashion_mnist, mnist
from .samples import digits, photograph
from .toy import moons, spirals, xor

__all__ = [
    "CIFAR10",
    "MNIST",
    "DownloadError",
    "FashionMNIST",
    "digits",
    "fashion_mnist",
    "mnist",
    "moons",
    "photograph",
    "spirals",
    "transforms",
    "xor",
]

stands_for_pytorch(__name__)
