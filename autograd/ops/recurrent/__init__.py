"""The recurrent ops: for each kind of cell, one op for a time step and one for a whole sequence.

A sequence is one node, however long it is. That node opens into a node for each time step, and each
of those opens into its gates. `rnn.py` is the simplest kind, and the others follow its plan.
"""

from . import gru, lstm, rnn, through_time

__all__ = ["gru", "lstm", "rnn", "through_time"]
