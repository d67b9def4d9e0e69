"""What the two Python APIs share: arrays, tensors and paths in, and the caller's kind of array out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from vncore.errors import InputError
from vncore.inference.prepare import Prepared
from vncore.io import Shape, read_shape
from vncore.io.limits import MAX_POINTS
from vncore.precision import without_tf32

PathLike = str | os.PathLike
type ShapeLike = ArrayLike | Tensor | PathLike | Shape
type Array = Any
"""A tensor where a tensor was given, and otherwise a NumPy array."""


def as_array(values: ArrayLike | Tensor) -> np.ndarray:
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    if np.ma.is_masked(values):
        return _filled(np.ma.asarray(values))
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError("expected an array, but got rows of unequal length") from error


def _filled(values: np.ma.MaskedArray) -> np.ndarray:
    """Masked entries become what stands for "no reading" in their type."""
    if values.dtype.kind in "biu":
        return np.where(values.mask, -1, values.data.astype(np.int64))
    blanks: dict[str, Any] = {"f": np.nan, "U": "", "S": b"", "O": None}
    return np.where(values.mask, blanks.get(values.dtype.kind, 0), values.data)


def as_shape(shape: ShapeLike, name: str) -> Shape:
    if isinstance(shape, Shape):
        return shape
    if isinstance(shape, PathLike):
        return read_shape(os.fspath(shape))
    points = as_array(shape.data if isinstance(shape, np.ma.MaskedArray) else shape)
    if points.ndim == 3 and points.shape[2] == 3:
        raise InputError(f"{name} must be one (N, 3) cloud, not a batch of shape {points.shape}")
    if points.shape[1:] != (3,) or points.dtype.kind not in "fiu":
        raise InputError(f"{name} must be numbers of shape (N, 3), not {points.dtype} of shape {points.shape}")
    if len(points) > MAX_POINTS:
        raise InputError(f"{name} has {len(points):,} points, above the limit of {MAX_POINTS:,}")
    points = points.astype(np.float64)
    if isinstance(shape, np.ma.MaskedArray):
        points[np.ma.getmaskarray(shape)] = np.nan
    return Shape(points, name=name)


def like(given: object, values: np.ndarray) -> Array:
    """Numbers as a tensor on the device of `given`, and in its float type, if `given` is a tensor."""
    if not isinstance(given, Tensor) or values.dtype.kind not in "biuf":
        return values
    dtype = given.dtype if values.dtype == np.float64 and given.is_floating_point() else None
    return torch.tensor(values, dtype=dtype, device=given.device)


class NetworkRunner:
    """Puts a network in eval mode on `device`. Without a device, it stays where it is."""

    def __init__(self, network: object, device: str | torch.device | None) -> None:
        module = network if isinstance(network, nn.Module) else nn.Identity()
        device = device or next(module.parameters(), torch.empty(0)).device
        if str(device).startswith("mps"):
            raise InputError("cannot use the device 'mps': it has no float64, which poses need; use 'cpu'")
        try:
            self.device = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"cannot use the device {device!r}: {str(error).splitlines()[0]}") from None
        module.to(self.device).eval()
        if torch.get_default_dtype() != torch.float32:
            module.float()  # It was built with weights of the default type.

    def _batch(self, prepared: Prepared) -> Tensor:
        return torch.tensor(prepared.points[None], dtype=torch.float32, device=self.device)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        """Networks run in plain float32, whatever the caller's default type, autocast and TF32 settings."""
        default = torch.get_default_dtype()
        try:
            torch.set_default_dtype(torch.float32)
            with torch.no_grad(), torch.autocast(self.device.type, enabled=False), without_tf32():
                yield
        finally:
            torch.set_default_dtype(default)


def check_finite(values: np.ndarray, prepared: Prepared) -> np.ndarray:
    if not np.isfinite(values).all():
        raise InputError(f"{prepared.shape.name}: the model gives no finite result for this shape")
    return values
