"""Which boxes a picture has, what they are called, and how they fold and wrap."""
