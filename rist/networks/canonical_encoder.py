"""The PointNet that encodes a shape once it is upright."""

import torch
from torch import Tensor, nn

from rist.networks import descriptors
from vncore.ops.constants import constant
from vncore.ops.linear import Linear

_FREQUENCIES = (1.0, 2.0, 4.0, 8.0)
_DESCRIPTOR_GAIN, _WAVE_GAIN = 2.0, 0.5
"""These give the three kinds of input about the same spread."""


def _pooled(features: Tensor) -> Tensor:
    return torch.cat([features.amax(1), features.relu().mean(1)], dim=-1)


def at_unit_spread(local: Tensor) -> Tensor:
    """Local vectors `(B, N, H)` as a match compares them. They keep their mean."""
    return local / local.var(1, keepdim=True).sum(-1, keepdim=True).sqrt()


class ContextBlock(nn.Module):
    """A residual MLP on each point that also sees the whole shape."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.own, self.context, self.output = Linear(width, width), Linear(2 * width, width), Linear(width, width)

    def forward(self, features: Tensor) -> Tensor:
        normed = self.norm(features)
        return features + self.output((self.own(normed) + self.context(_pooled(normed))[:, None]).relu())


class CanonicalEncoder(nn.Module):
    """From positions and descriptors to local vectors `(B, N, H)` and the shape's matrix `(B, H + 1, D)`."""

    def __init__(self, width: int, hidden: int, channels: int, descriptor_channels: int) -> None:
        super().__init__()
        inputs = 3 + 6 * len(_FREQUENCIES) + descriptors.SIZE
        self.trunk = nn.Sequential(
            Linear(inputs, width),
            nn.ReLU(),
            Linear(width, width),
            ContextBlock(width),
            ContextBlock(width),
            nn.LayerNorm(width),
        )
        self.local, self.summary = Linear(width, hidden), Linear(width, width)
        self.shape = nn.Sequential(
            nn.LayerNorm(2 * width),
            Linear(2 * width, width),
            nn.GELU(),
            Linear(width, channels),
            nn.LayerNorm(channels),
            Linear(channels, (hidden + 1) * descriptor_channels),
            nn.Unflatten(1, (hidden + 1, descriptor_channels)),
        )

    def forward(self, positions: Tensor, surroundings: Tensor) -> tuple[Tensor, Tensor]:
        phases = (positions[..., None] * constant(_FREQUENCIES, positions)).flatten(2)
        waves = torch.cat([phases.sin(), phases.cos()], dim=-1)
        features = self.trunk(torch.cat([positions, _DESCRIPTOR_GAIN * surroundings, _WAVE_GAIN * waves], dim=-1))
        local = self.local(features)
        return local, self.shape(_pooled(self.summary(features))) * local.shape[-1] ** -0.5
