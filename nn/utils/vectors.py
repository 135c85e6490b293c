"""All of a model's parameters as one vector, as loss landscapes and Newton's method want them."""

from collections.abc import Iterable

from ...autograd import ShapeError, Tensor, functions


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The parameters, flattened and joined."""
    return functions.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Give each parameter its part of the vector."""
    parameters = list(parameters)
    sizes = [parameter.numel() for parameter in parameters]
    if vec.shape != (sum(sizes),):
        raise ShapeError(f"these parameters need a vector of {sum(sizes)}, not {vec.shape}.")
    for parameter, part in zip(parameters, vec.detach().split(sizes)):
        parameter.data = part.view_as(parameter).clone()
