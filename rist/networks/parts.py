"""The parts that a `Rist` is composed of. Each holds its own options, and builds its layers for the given widths."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rist.networks.landmarks import Landmarks
from rist.networks.transforms import Frames, LocalShapeTransform
from vncore.clouds import MOMENT_VECTORS
from vncore.edge_conv import VNDGCNN
from vncore.errors import InputError, require_positive


@dataclass(frozen=True)
class Encoder:
    """The Vector Neuron edge convolutions that give each point its features.

    Args:
        edge_channels: Widths of the edge convolutions.
        neighbors: k, a point's neighbours in an edge convolution.
        dynamic_graph: Search neighbours again, in feature space, at each layer.
        pyramid: Join all layers' outputs, not just the last one's.
        weighted_neighbors: Fade neighbours out with distance, so that rounding cannot change the result.
        support_points: Take neighbours from this many points only. Set it to `data.num_points` if that is under 2,048.
        batch_norm: Batch norm here, and in the layer that makes the features invariant.
        moments: Take each point's images under the cloud's covariance as inputs too.
    """

    edge_channels: Sequence[int] = (21, 21, 42, 85)
    neighbors: int = 20
    dynamic_graph: bool = True
    pyramid: bool = True
    weighted_neighbors: bool = False
    support_points: int | None = None
    batch_norm: bool = True
    moments: bool = False

    def build(self, channels: int) -> VNDGCNN:
        require_positive(edge_channels=min(self.edge_channels, default=0))
        require_positive(neighbors=self.neighbors, support_points=self.support_points)
        return VNDGCNN(
            self.edge_channels,
            channels,
            self.neighbors,
            dynamic=self.dynamic_graph,
            pyramid=self.pyramid,
            weighted=self.weighted_neighbors,
            support=self.support_points,
            batch_norm=self.batch_norm,
            in_channels=MOMENT_VECTORS if self.moments else 1,
        )


@dataclass(frozen=True)
class GlobalVectors:
    """What the global descriptor Z holds beside the mean of the point features. The paper's holds nothing else.

    Args:
        landmarks: How many learned landmark vectors. The frames are then made from them.
        frames: How many orthonormal frames. The transform's MLP also sees each point's coordinates in them.
    """

    landmarks: int = 0
    frames: int = 0

    @property
    def count(self) -> int:
        return self.landmarks + 3 * self.frames

    def build(self, channels: int) -> tuple[Landmarks | None, Frames | None]:
        if min(self.landmarks, self.frames) < 0:
            raise InputError("landmarks and frames must not be negative")
        return (
            Landmarks(self.landmarks) if self.landmarks else None,
            Frames(self.landmarks or channels, self.frames) if self.frames else None,
        )


@dataclass(frozen=True)
class Transform:
    """The MLP that gives each point its local shape transform.

    Args:
        kind: `local` is the paper's. `global` drops the point features, and `uv` maps points to a sphere.
        layer_norm: LayerNorm in the MLP.
    """

    kind: Literal["local", "global", "uv"] = "local"
    layer_norm: bool = False

    def build(self, hidden: int, global_channels: int, descriptor_channels: int) -> LocalShapeTransform:
        return LocalShapeTransform(hidden, global_channels, descriptor_channels, self.layer_norm, self.kind == "uv")
