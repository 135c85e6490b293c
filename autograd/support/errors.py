"""The errors that a user's mistake raises. Each message says what happened, then the mend."""


class ChalkgradError(Exception):
    """A mistake that the user can mend. The command line prints it without a traceback."""


class ShapeError(ChalkgradError, RuntimeError, ValueError):
    """Shapes that do not fit. PyTorch raises a RuntimeError here, and NumPy a ValueError."""


class GradientError(ChalkgradError, RuntimeError):
    """A gradient was asked for that cannot be given, or would be lost."""


class DTypeError(ChalkgradError, RuntimeError, TypeError):
    """A tensor holds the wrong kind of number for what was asked of it."""


class InputError(ChalkgradError, ValueError):
    """An argument, a typed expression or a file that cannot be used."""
