"""A loop checks no index, so a graph is checked before it reaches one."""

from torch import Tensor


def check_rows(indices: Tensor, points: int, sizes_fit: bool) -> None:
    """`indices` `(B, N, k)` must give each of the points its neighbours among them."""
    if not sizes_fit or indices.ndim != 3 or indices.shape[:2].numel() != points:
        raise ValueError(f"a graph of shape {tuple(indices.shape)} does not fit the features of {points} points")
    if indices.numel():
        least, most = map(int, indices.aminmax())
        if least < 0 or most >= points:
            raise IndexError(f"a graph names rows from {least} to {most}, among {points} points")
