"""Turning a graph into steps: op by op, by statement, by neuron or by module; then the update."""
