"""What the processor offers, where that decides which of two methods is quicker."""

import numpy as np

_EXTENSIONS = np.show_config("dicts").get("SIMD Extensions", {}).get("found", [])

HAS_AVX512 = "X86_V4" in _EXTENSIONS or "AVX512_SKX" in _EXTENSIONS  # its name before NumPy 2.4
