"""What the teacher writes: the exercises, their inputs and the right answers."""
