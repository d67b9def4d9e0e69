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
_OUTLINE_SHARE = 0.05
"""Of a likeness, for how far a shape reaches in each direction: a fin has few points. More would flip tapered mugs."""
_OUTLINE_SIZE, _FAINTEST_OUTLINE = 4, 0.05
_DIRECTIONS = F.normalize(torch.cartesian_prod(*[torch.linspace(-1, 1, _OUTLINE_SIZE)] * 3), dim=1)
_TURNED_DIRECTIONS = turned_nodes(CUBE, _OUTLINE_SIZE)
_TURNED_EXTRAS = torch.cat([_TURNED_THICKNESS_NODES, len(_THICKNESS_NODES) + _TURNED_DIRECTIONS], dim=1)
_SLOPE_STEP = 0.1
"""Radians. A wide step gives slopes that hold over the errors that they are to correct."""


def sketch(clouds: Clouds, poses: Tensor) -> Tensor:
    """`(B, D)` for the clouds' `points @ poses.mT`: a grid of moments, a coarser one of thickness, an outline."""
    parts = []
    for rows in chunks(len(clouds)):
        posed = clouds.points[rows] @ poses[rows].mT
        spreads = posed.square().mean(1, keepdim=True).sqrt().clamp_min(_THINNEST_AXIS)
        evened = to_unit_spread(posed / spreads**_EVENNESS)
        grids = [
            F.normalize((moment_grid(evened, _GRID_SIZE) * _CHANNEL_WEIGHTS).flatten(1), dim=1),
            math.sqrt(_THICKNESS_SHARE) * _thickness(posed, clouds.thickness[rows]),
            math.sqrt(_OUTLINE_SHARE) * _outline(evened),
        ]
        parts.append(F.normalize(torch.cat(grids, dim=1), dim=1))
    return torch.cat(parts)


def _outline(points: Tensor) -> Tensor:
    """The greatest height along each direction, less what all cube rotations of the shape share."""
    reach = (_DIRECTIONS @ points.mT).amax(2)
    reach = reach - reach[:, _TURNED_DIRECTIONS].mean(1)
    return reach / (reach.norm(dim=1, keepdim=True) + _FAINTEST_OUTLINE)


def _thickness(points: Tensor, thickness: Tensor) -> Tensor:
    # The squared distance to each node, but for a term that the softmax would cancel.
    distances = _THICKNESS_NODES.square().sum(1) - 2 * points[:, : thickness.shape[1]] @ _THICKNESS_NODES.T
    grids = (thickness[:, None] @ (-distances / _THICKNESS_REACH).softmax(-1))[:, 0] / thickness.shape[1]
    return grids / (grids.norm(dim=1, keepdim=True) + _FAINTEST_THICKNESS)


def turned(sketches: Tensor) -> Tensor:
    """`(B, 24, D)`: the sketches in the poses `CUBE @ pose`."""
    moments, extras = sketches.tensor_split([-_TURNED_EXTRAS.shape[1]], dim=1)
    moments = turned_grids(moments.unflatten(1, (-1, CHANNELS)), CUBE, _GRID_SIZE).flatten(2)
    return torch.cat([moments, extras[:, _TURNED_EXTRAS]], dim=2)


def likeness(sketches: Tensor, others: Tensor) -> Tensor:
    """`(B, 24, M)`: of each sketch, under each of the cube's rotations, to each of `others` as it stands."""
    return torch.cat([turned(part) @ others.T for part in sketches.split(CHUNK)])


def slopes(clouds: Clouds, poses: Tensor) -> Tensor:
    """`(B, 3, D)`: how each sketch changes, per radian, as its pose turns about each axis."""
    steps = rotvec_to_matrix(_SLOPE_STEP * torch.eye(3))
    changes = [sketch(clouds, step @ poses) - sketch(clouds, step.T @ poses) for step in steps]
    return torch.stack(changes, dim=1) / (2 * _SLOPE_STEP)
