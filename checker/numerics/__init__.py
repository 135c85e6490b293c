"""Whether a gradient is right: finite differences, and how far they can be trusted."""
