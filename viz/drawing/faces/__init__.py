"""How each card and box looks, and the key under the picture."""
