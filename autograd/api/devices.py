"""The one device there is. PyTorch programs name it, so it has a name."""

from typing import Any

from ..support.errors import InputError


class device:
    """Where tensors live: always "cpu"."""

    type = "cpu"
    index = None

    def __init__(self, type: Any = "cpu", index: int | None = None) -> None:
        check_device(type)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device)

    def __hash__(self) -> int:
        return hash(self.type)

    def __str__(self) -> str:
        return self.type

    def __repr__(self) -> str:
        return "device(type='cpu')"


def check_device(wanted: Any) -> None:
    """Refuse any device but the CPU."""
    if wanted is not None and str(wanted) not in ("cpu", "cpu:0"):
        raise InputError(
            f"chalkgrad runs on the CPU only, not on {str(wanted)!r}. Choose the device with "
            '"cuda" if cuda.is_available() else "cpu".'
        )


def set_default_device(device: Any) -> None:
    """Choose where new tensors live. Only the CPU can be chosen."""
    check_device(device)


CPU = device()
