"""Watching plain NumPy code run, so that its arithmetic can be replayed and differentiated."""
