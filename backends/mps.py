"""Apple's GPU, which chalkgrad does not use."""

from ..cuda import is_available

is_built = is_available
