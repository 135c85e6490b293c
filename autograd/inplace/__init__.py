"""Views and in-place writes. The engine knows of neither."""
