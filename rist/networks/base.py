"""What the losses need from a RIST network, beyond the `Matcher` protocol."""

from torch import Tensor

from vncore.network import Network
from vncore.ops.linear import batched_linear
from vncore.protocols import Code


class RistNetwork(Network):
    """Encodes a shape as `points`, a `local` vector a point, and one `shape` matrix, and reconstructs from them."""

    def encode(self, points: Tensor) -> Code:
        raise NotImplementedError

    def decode(self, descriptors: Tensor) -> Tensor:
        """Local shape descriptors `(..., D)` to points `(..., 3)`."""
        raise NotImplementedError

    def reconstruct(self, local: Tensor, shapes: Tensor) -> Tensor:
        """`(B, P, N, 3)`: where the points with `local` `(B, N, H)` lie on each of `shapes` `(B, P, H + 1, D)`.

        A point's transform is linear in its local vector h, so the descriptor is h M + m, where the shape's
        [M; m] is the transform's last layer contracted with Z. The transform itself is never formed.
        """
        weights, biases = shapes.transpose(1, 2).flatten(2).split(local.shape[-1], dim=1)
        descriptors = batched_linear(local, weights.mT, biases[:, 0])
        return self.decode(descriptors.unflatten(-1, (shapes.shape[1], -1))).transpose(1, 2)
