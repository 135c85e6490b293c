"""Once a gradient is known to be wrong: the evidence, and the mistake that fits it."""
