"""There is no GPU here, but course programs begin by asking for one."""

from .import_paths import stands_for_pytorch


def is_available() -> bool:
    """Always False: chalkgrad runs on the CPU."""
    return False


def device_count() -> int:
    """Always 0."""
    return 0


def manual_seed(seed: int) -> None:
    """Seed every GPU, of which there are none. PyTorch does the same on a machine without one."""


manual_seed_all = manual_seed


def empty_cache() -> None:
    """Free the memory of every GPU, of which there are none."""


stands_for_pytorch(__name__)
