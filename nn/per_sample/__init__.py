"""Each sample's own gradient, before the batch's are added up."""

from .gradients import per_sample_grads

__all__ = ["per_sample_grads"]
