"""An orienter that scores candidate poses, and so never averages poses that look alike."""

import torch
from torch import Tensor, nn

from choir.networks.cube_conv import POSES, relative_poses
from choir.networks.frames import untied_frame
from choir.networks.moment_grid import CHANNELS, moment_grid, turned_grids
from vncore.clouds import to_unit_spread
from vncore.errors import InputError, require_positive
from vncore.network import Network
from vncore.ops.batch_norm import BatchNorm
from vncore.precision import full_precision
from vncore.protocols import Orientation
from vncore.rotations import cube_rotations, rotvec_to_matrix

_CORRECTION_UNIT = 0.3
"""Radians for one unit of the network's output."""
_HALF_TURNS = 4
"""The first four cube rotations cover the signs of a frame's axes, so their choice has no effect."""


class GridBlock(nn.Module):
    """Convolution, batch norm and ReLU on `(B, X, Y, Z, C)`. A block that keeps its input's shape is residual."""

    def __init__(self, in_channels: int, out_channels: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv3d(in_channels, out_channels, kernel, stride, (kernel - stride) // 2, bias=False)
        self.norm = BatchNorm(out_channels)

    def forward(self, grids: Tensor) -> Tensor:
        output = self.norm(self.convolution(grids.movedim(-1, 1)).movedim(1, -1)).relu()
        return grids + output if output.shape == grids.shape else output


class ScoredChoir(Network):
    """Equivariant hypotheses, and an invariant network that scores and corrects each.

    The hypotheses are the principal frame times the cube's 24 rotations. The network sees the cloud only in such
    frames, so the result turns exactly with the cloud. It is trained on aligned shapes, and gives their frame.

    Args:
        grid_size: Nodes along each side of the grid of moments; a multiple of 4.
        width: Channels of the first convolutions.
        poses: How many poses `orient` returns.
    """

    cube: Tensor
    seen_as: Tensor

    def __init__(self, grid_size: int = 12, width: int = 64, poses: int = 4) -> None:
        super().__init__()
        require_positive(grid_size=grid_size, width=width - 1, poses=poses)
        if grid_size % 4 or poses > POSES:
            raise InputError(f"grid_size must be a multiple of 4, and poses at most {POSES}")
        self.grid_size, self.poses = grid_size, poses
        deep, narrow = 3 * width // 2, 3 * width // 4
        self.scorer = nn.Sequential(
            GridBlock(CHANNELS, width, 4, stride=2),
            GridBlock(width, width, 3),
            GridBlock(width, deep, 2, stride=2),
            GridBlock(deep, deep, 3),
            GridBlock(deep, narrow, 1),
            nn.Flatten(),
            nn.Linear(narrow * (grid_size // 4) ** 3, 4 * width),
            nn.LayerNorm(4 * width),
            nn.GELU(),
            nn.Linear(4 * width, 4 * POSES),
        )
        cube = cube_rotations()
        self.register_buffer("cube", cube, persistent=False)
        self.register_buffer("seen_as", relative_poses(cube), persistent=False)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """For clouds of unit spread, each cube rotation's log-probability `(B, 24)` and correction `(B, 24, 3)`.

        The cloud's pose is `exp(correction) @ cube`.
        """
        return self._score(moment_grid(points, self.grid_size))

    def _score(self, grids: Tensor) -> tuple[Tensor, Tensor]:
        output = self.scorer(grids.unflatten(1, (self.grid_size,) * 3)).view(-1, POSES, 4).to(grids.dtype)
        return output[..., 0].log_softmax(-1), _CORRECTION_UNIT * output[..., 1:]

    def _poll(self, points: Tensor, frame: Tensor, views: int) -> tuple[Tensor, Tensor]:
        """The 24 poses near `frame` and their log-probabilities, as the first `views` cube rotations of it see them."""
        grids = moment_grid(points @ frame.mT, self.grid_size).to(self.cube.dtype)
        scores, corrections = self._score(turned_grids(grids, self.cube[:views], self.grid_size).flatten(0, 1))
        ballots = torch.cat([scores[..., None], corrections], dim=-1).unflatten(0, (-1, views))
        verdict = ballots.take_along_dim(self.seen_as[None, :views, :, None], dim=2).double().mean(1)
        return rotvec_to_matrix(verdict[..., 1:]) @ self.cube.double() @ frame[:, None], verdict[..., 0]

    def pose_scores(self, clouds: Tensor, frames: Tensor) -> Tensor:
        """Log-probabilities `(B, 24)` of the cube rotations of `frames`, for float64 clouds of unit spread."""
        return self._poll(clouds, frames, _HALF_TURNS)[1].log_softmax(1)

    @full_precision
    def orient(self, points: Tensor) -> Orientation:
        clouds = to_unit_spread(points.double())
        shapes = torch.arange(len(points), device=points.device)
        poses, scores = self._poll(clouds, untied_frame(clouds), _HALF_TURNS)
        poses, scores = self._poll(clouds, poses[shapes, scores.argmax(1)], POSES)
        probabilities, ranks = scores.softmax(1).topk(self.poses)
        poses = poses[shapes[:, None], ranks]
        best = self._poll(clouds, poses[:, 0], _HALF_TURNS)[0][:, :1]
        return Orientation(torch.cat([best, poses[:, 1:]], dim=1).to(points.dtype), probabilities.to(points.dtype))
