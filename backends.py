"""The switches that course programs set, or ask about, before they choose a device."""

from types import SimpleNamespace

mps = SimpleNamespace(is_available=lambda: False)
cudnn = SimpleNamespace(deterministic=False, benchmark=False)  # they concern only a GPU
