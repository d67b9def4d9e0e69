"""A posed cloud as one unit vector. The product of two is their likeness, which is 1 for equal clouds."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from choir.alignment.clouds import CHUNK, Clouds, chunks
from choir.networks.moment_grid import CHANNELS, moment_grid, turned_grids, turned_nodes
from vncore.clouds import to_unit_spread
from vncore.rotations import cube_rotations, rotvec_to_matrix

CUBE = cube_rotations()
_GRID_SIZE = 8
_EVENNESS = 0.5
"""Each axis is divided by this power of its spread, so that the thin side of a guitar or a knife gets cells too."""
_THINNEST_AXIS = 0.02
_CHANNEL_WEIGHTS = torch.tensor([1.0] * (CHANNELS - 3) + [math.sqrt(2)] * 3)
"""The last three channels each stand for two entries of a covariance."""
_THICKNESS_SHARE = 0.03
"""Of a likeness, for where a shape is thicker, by however little. It tells the halves of a laptop apart."""
_THICKNESS_SIZE, _THICKNESS_REACH, _FAINTEST_THICKNESS = 4, 0.4, 0.005
_THICKNESS_NODES = torch.cartesian_prod(*[torch.linspace(-1, 1, _THICKNESS_SIZE)] * 3)
_TURNED_THICKNESS_NODES = turned_nodes(CUBE, _THICKNESS_SIZE)
_SLOPE_STEP = 0.1
"""Radians. A wide step gives slopes that hold over the errors that they are to correct."""


def sketch(clouds: Clouds, poses: Tensor) -> Tensor:
    """`(B, D)` for the clouds' `points @ poses.mT`: a grid of moments, and a coarser one of thickness."""
    parts = []
    for rows in chunks(len(clouds)):
        posed = clouds.points[rows] @ poses[rows].mT
        grids = _moments(posed), math.sqrt(_THICKNESS_SHARE) * _thickness(posed, clouds.thickness[rows])
        parts.append(F.normalize(torch.cat(grids, dim=1), dim=1))
    return torch.cat(parts)


def _moments(points: Tensor) -> Tensor:
    spreads = points.square().mean(1, keepdim=True).sqrt().clamp_min(_THINNEST_AXIS)
    grids = moment_grid(to_unit_spread(points / spreads**_EVENNESS), _GRID_SIZE)
    return F.normalize((grids * _CHANNEL_WEIGHTS).flatten(1), dim=1)


def _thickness(points: Tensor, thickness: Tensor) -> Tensor:
    # The squared distance to each node, but for a term that the softmax would cancel.
    distances = _THICKNESS_NODES.square().sum(1) - 2 * points[:, : thickness.shape[1]] @ _THICKNESS_NODES.T
    grids = (thickness[:, None] @ (-distances / _THICKNESS_REACH).softmax(-1))[:, 0] / thickness.shape[1]
    return grids / (grids.norm(dim=1, keepdim=True) + _FAINTEST_THICKNESS)


def turned(sketches: Tensor) -> Tensor:
    """`(B, 24, D)`: the sketches in the poses `CUBE @ pose`."""
    moments, thickness = sketches.tensor_split([-len(_THICKNESS_NODES)], dim=1)
    moments = turned_grids(moments.unflatten(1, (-1, CHANNELS)), CUBE, _GRID_SIZE).flatten(2)
    return torch.cat([moments, thickness[:, _TURNED_THICKNESS_NODES]], dim=2)


def likeness(sketches: Tensor, others: Tensor) -> Tensor:
    """`(B, 24, M)`: of each sketch, under each of the cube's rotations, to each of `others` as it stands."""
    return torch.cat([turned(part) @ others.T for part in sketches.split(CHUNK)])


def slopes(clouds: Clouds, poses: Tensor) -> Tensor:
    """`(B, 3, D)`: how each sketch changes, per radian, as its pose turns about each axis."""
    steps = rotvec_to_matrix(_SLOPE_STEP * torch.eye(3))
    changes = [sketch(clouds, step @ poses) - sketch(clouds, step.T @ poses) for step in steps]
    return torch.stack(changes, dim=1) / (2 * _SLOPE_STEP)
