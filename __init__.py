"""chalkgrad: an autograd engine for teaching."""
