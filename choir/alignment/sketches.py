"""A posed cloud as one unit vector. The product of two is their likeness, which is 1 for equal clouds."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from choir.networks.moment_grid import CHANNELS, moment_grid, turned_grids
from vncore.clouds import to_unit_spread
from vncore.rotations import cube_rotations, rotvec_to_matrix

CUBE = cube_rotations()
CHUNK = 16
"""Clouds worked on at once: few enough to stay in the cache."""
_GRID_SIZE = 8
_EVENNESS = 0.5
"""Each axis is divided by this power of its spread, so that the thin side of a guitar or a knife gets cells too."""
_THINNEST_AXIS = 0.02
_CHANNEL_WEIGHTS = torch.tensor([1.0] * (CHANNELS - 3) + [math.sqrt(2)] * 3)
"""The last three channels each stand for two entries of a covariance."""
_SLOPE_STEP = 0.1
"""Radians. A wide step gives slopes that hold over the errors that they are to correct."""


def sketch(clouds: Tensor, poses: Tensor) -> Tensor:
    """`(B, D)` for the clouds `(B, N, 3) @ poses.mT`."""
    grids = []
    for part, turns in zip(clouds.split(CHUNK), poses.split(CHUNK), strict=True):
        posed = part @ turns.mT
        spreads = posed.square().mean(1, keepdim=True).sqrt().clamp_min(_THINNEST_AXIS)
        grids.append(moment_grid(to_unit_spread(posed / spreads**_EVENNESS), _GRID_SIZE))
    return F.normalize((torch.cat(grids) * _CHANNEL_WEIGHTS).flatten(1), dim=1)


def turned(sketches: Tensor) -> Tensor:
    """`(B, 24, D)`: the sketches in the poses `CUBE @ pose`."""
    return turned_grids(sketches.unflatten(1, (-1, CHANNELS)), CUBE, _GRID_SIZE).flatten(2)


def likeness(sketches: Tensor, others: Tensor) -> Tensor:
    """`(B, 24, M)`: of each sketch, under each of the cube's rotations, to each of `others` as it stands."""
    return torch.cat([turned(part) @ others.T for part in sketches.split(CHUNK)])


def slopes(clouds: Tensor, poses: Tensor) -> Tensor:
    """`(B, 3, D)`: how each sketch changes, per radian, as its pose turns about each axis."""
    steps = rotvec_to_matrix(_SLOPE_STEP * torch.eye(3))
    changes = [sketch(clouds, step @ poses) - sketch(clouds, step.T @ poses) for step in steps]
    return torch.stack(changes, dim=1) / (2 * _SLOPE_STEP)
