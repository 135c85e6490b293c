"""Switches that concern only a GPU. Programs may set them, and nothing changes."""

from ..cuda import is_available as is_available

enabled, deterministic, benchmark = True, False, False
