"""Quicker forwards. Each file attaches its kernels to their ops, and says what they gain."""
