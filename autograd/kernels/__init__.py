"""Quicker forwards. Each file attaches its kernels to their ops, and says what they gain."""

from . import activations as activations
from . import elementary as elementary
from . import images as images
from . import losses as losses
from . import products as products
from . import recurrent as recurrent
from . import reductions as reductions
from . import stack as stack
