"""RIST behind an orienter: the local shape transform works in the canonical frame."""

from typing import NamedTuple
from zlib import crc32

import torch
from torch import Tensor, nn

from choir.networks.loading import frozen_orienter
from choir.networks.recognition import recognize
from rist.networks.base import RistNetwork
from rist.networks.canonical_encoder import CanonicalEncoder, at_unit_spread
from rist.networks.descriptors import MOMENTS, descriptors, local_moments
from rist.networks.fragments import are_fragments, mirrored, opposite_rows
from rist.networks.outline import box_positions, depths
from rist.networks.pair_fit import ANCHORS, FRAGMENT_STIFFNESS, STIFFNESS, bent, likeliest_poses
from vncore.errors import require_positive
from vncore.neighbors import farthest_rows, gather_rows, nearest_neighbors, neighbor_graph
from vncore.network import Network
from vncore.ops.constants import constant
from vncore.ops.linear import Linear
from vncore.precision import full_precision, without_autocast
from vncore.protocols import Code, Correspondence, select_shapes
from vncore.rotations import principal_frame
from vncore.voting import pooled

_LOCAL_WEIGHT, _BOX_WEIGHT, _OFFSET_WEIGHT, _NARROW_WEIGHT, _DEPTH_WEIGHT = 1.1, 0.5, 0.9, 1.3, 0.65
"""How much each kind of feature counts in a match. The part labels of validation shapes chose them."""
_SMOOTH_SHARE = 0.6
"""How much of the narrow covariance and the depths is the neighbours' mean, which is less noisy and less sharp."""
_SURFACE_WEIGHT = 0.5
"""How much local shape counts in choosing neighbours, so that they lie along a surface and not across a gap."""
_DIRECTIONS = 22
"""The search runs along this many principal directions of the source's features. In the rest they hardly differ."""
_VOTE_COST = 0.08
"""A source point's vote falls by e when it costs this much more than the best."""
_LEAST_RIVAL = 0.1
"""A less likely second pose is not worth a second search."""
_HALF_CONFIDENCE_COST = 0.3
_TWIN_COST = 0.35
"""Lowers the confidence of a match with a source point's mirror image. Its label is as good, but not its place."""
_WITH_A_FRAGMENT = (0.8, 0.4, 0.8, 0.5, 1.0, 0.4)
"""A factor for each kind of feature, in the order of `_features`. A cut changes those that reach far."""
_IN_PLACING = (1.0, 1.0, 1.0, 1.0, 0.4, 1.0)
"""The narrow covariance tells one part from another, but hardly the places within a part."""
_FEATURE_WIDTHS = (3, 9, 6, 6, 6)
"""Of the kinds after the local vector."""


class _Found(NamedTuple):
    """For each of M target points."""

    candidates: Tensor
    """`(B, M, K)`: the nearest source rows. Row N + i is the mirror image of row i."""
    costs: Tensor
    """`(B, M, K)`."""
    places: Tensor
    """`(B, M)`: the candidate that lies most precisely where the point does."""


class OrientedRist(RistNetwork):
    """Poses two shapes alike, and matches their points by the local shape transform and the surface around them.

    Training reconstructs each shape from its partners' transforms. It uses no labels, but relies on training shapes
    that are aligned with each other.

    Args:
        orienter: A shipped orienter's name or a checkpoint. Its weights become part of this network's checkpoints.
        width: Width of the PointNet.
        hidden: H, the size of a point's local vector.
        channels: The size of the global descriptor.
        descriptor_channels: The size of a local shape descriptor, and the decoder's width.
        poses: How many of each shape's likely poses a match chooses among.
        fit_weight: How much the fit of two poses counts against the orienter's log-probabilities.
        descriptor_weight: How much local shape counts in a match.
        voters: How many source points vote on a target point's label.
        smoothing: How many target points pool their votes.
        by_axes: Also try the poses that lay two shapes' principal axes on each other. They help on kinds that the
            orienter does not know, and mislead on those that it does.
    """

    def __init__(
        self,
        orienter: Network | str,
        width: int = 128,
        hidden: int = 48,
        channels: int = 24,
        descriptor_channels: int = 64,
        poses: int = 3,
        fit_weight: float = 20.0,
        descriptor_weight: float = 0.7,
        voters: int = 12,
        smoothing: int = 16,
        by_axes: bool = True,
    ) -> None:
        super().__init__()
        require_positive(width=width, hidden=hidden, channels=channels, descriptor_channels=descriptor_channels)
        require_positive(poses=poses, voters=voters, smoothing=smoothing)
        self.orienter = frozen_orienter(orienter)
        self.init_args["orienter"] = self.orienter.network
        self.poses, self.fit_weight, self.descriptor_weight = poses, fit_weight, descriptor_weight
        self.voters, self.smoothing, self.by_axes = voters, smoothing, by_axes
        self.encoder = CanonicalEncoder(width, hidden, channels, descriptor_channels)
        self.decoder = nn.Sequential(
            nn.ReLU(), Linear(descriptor_channels, descriptor_channels), nn.ReLU(), Linear(descriptor_channels, 3)
        )

    def decode(self, descriptors: Tensor) -> Tensor:
        return self.decoder(descriptors)

    @full_precision
    def encode(self, points: Tensor, up: Tensor | None = None) -> Code:
        """The likely poses, the features in the likeliest, and what it takes to find them in any other.

        Unit vectors `up` `(B, 3)` leave only the heading to be chosen.
        """
        seen = recognize(self.orienter.network, points, up)
        rotations, probabilities = (values[:, : self.poses] for values in seen.orientation)
        cloud = (points - seen.center[:, None]) / seen.spread[:, None, None]
        moments = local_moments(cloud, cloud)
        surface = neighbor_graph(torch.cat([cloud, _SURFACE_WEIGHT * descriptors(moments)], dim=-1), self.smoothing)
        code = {
            "cloud": cloud,
            "moments": moments,
            "neighbors": surface.indices,
            "neighbor_weights": surface.weights,
            "anchors": farthest_rows(cloud, min(ANCHORS, cloud.shape[1])),
            "axes": principal_frame(cloud),
            "rotations": rotations,
            "probabilities": probabilities,
            "rotation": rotations[:, 0],
            "is_fragment": are_fragments(cloud),
            "pose_confidence": seen.confidence,
            "kind": torch.tensor([crc32((kind or "").encode()) for kind in seen.kinds], device=points.device),
        }
        features = self._features(code, code["rotation"])
        # What a point costs to its own neighbour: the sampling's share of any match's cost, which grows as it thins.
        grain = nearest_neighbors(gather_rows(features, code["anchors"]), features, 2).squared_distances[..., -1]
        return code | {"features": features, "grain": grain.mean(1)}

    def _features(self, code: Code, rotation: Tensor) -> Tensor:
        """`(B, N, D)`, weighted so that the squared distance between two rows is the cost of matching them."""
        positions, surroundings = code["cloud"] @ rotation.mT, descriptors(code["moments"], rotation)
        local = self.encoder(positions, surroundings)[0].to(positions.dtype)
        offsets, covariances = surroundings.unflatten(-1, (-1, MOMENTS)).tensor_split([3], dim=-1)
        narrow, middle, _ = covariances.unbind(2)
        rough = torch.cat([_NARROW_WEIGHT * self.descriptor_weight * narrow, _DEPTH_WEIGHT * depths(positions)], dim=-1)
        smooth = pooled(rough, code["neighbors"], code["neighbor_weights"])
        return torch.cat(
            [
                _LOCAL_WEIGHT * at_unit_spread(local),
                _BOX_WEIGHT * box_positions(positions),
                _OFFSET_WEIGHT * offsets.flatten(2),
                self.descriptor_weight * middle,
                rough.lerp(smooth, _SMOOTH_SHARE),
            ],
            dim=-1,
        )

    def _features_in(self, code: Code, rotation: Tensor) -> Tensor:
        turned = (rotation != code["rotation"]).flatten(1).any(1)
        if not turned.any():
            return code["features"]
        return code["features"].index_put((turned,), self._features(select_shapes(code, turned), rotation[turned]))

    def correspond(self, source: Code, target: Code) -> Correspondence:
        with without_autocast(target["cloud"].device):
            best, rival = likeliest_poses(source, target, self.fit_weight, self.by_axes)
            candidates, costs, places = self._nearest(source, target, best.source, best.target)
            weights = best.probability[:, None, None] * (costs / -_VOTE_COST).softmax(-1)

            # Where two poses are plausible both vote, which shows as doubt only if they disagree on the labels.
            rival_candidates, rival_weights = candidates.clone(), torch.zeros_like(weights)
            if (torn := rival.probability > _LEAST_RIVAL).any():
                pair = select_shapes(source, torn), select_shapes(target, torn)
                second = self._nearest(*pair, rival.source[torn], rival.target[torn])
                rival_candidates[torn] = second.candidates
                rival_weights[torn] = rival.probability[torn, None, None] * (second.costs / -_VOTE_COST).softmax(-1)
            excess = (costs[..., 0] - (source["grain"] + target["grain"])[:, None] / 2).clamp_min(0)
            count = source["cloud"].shape[1]
            misplacement = (excess + _TWIN_COST * (places >= count)) / _HALF_CONFIDENCE_COST
            return Correspondence(
                indices=places % count,
                confidence=best.probability[:, None].clamp_max(1) * 0.5**misplacement**2,
                candidates=torch.cat([candidates, rival_candidates], dim=-1),
                neighbors=target["neighbors"],
                weights=torch.cat([weights, rival_weights], dim=-1),
                costs=excess,
                rotation=best.source.mT @ best.target,
                features=target["features"],
                opposites=opposite_rows(source["cloud"], best.source) if source["is_fragment"].any() else None,
            )

    def _nearest(self, source: Code, target: Code, source_pose: Tensor, target_pose: Tensor) -> _Found:
        has_fragment = (source["is_fragment"] | target["is_fragment"]).tolist()
        if not any(has_fragment):
            return self._search(source, target, source_pose, target_pose)
        # Each fragment gains another number of points, so these pairs go one by one.
        found = []
        for pair, is_partial in enumerate(has_fragment):
            row = slice(pair, pair + 1)
            posed = select_shapes(source, row), select_shapes(target, row), source_pose[row], target_pose[row]
            found.append(self._search(*posed, is_partial))
        return _Found(*map(torch.cat, zip(*found, strict=True)))

    def _search(
        self, source: Code, target: Code, source_pose: Tensor, target_pose: Tensor, is_partial: bool = False
    ) -> _Found:
        """`is_partial` is for one pair with a fragment. Its source's gaps are first filled from the other side."""
        goals, features = self._features_in(source, source_pose), self._features_in(target, target_pose)
        if is_partial:
            goals, features = _reweighted(goals, _WITH_A_FRAGMENT), _reweighted(features, _WITH_A_FRAGMENT)
        anchors, count = gather_rows(goals, source["anchors"]), goals.shape[1]
        spread = anchors - anchors.mean(1, keepdim=True)
        directions = torch.linalg.eigh(spread.mT @ spread).eigenvectors[..., -_DIRECTIONS:]
        owners = torch.arange(count, device=goals.device)
        # Only a named kind has a known left and right.
        if is_partial and source["is_fragment"] and source["kind"]:
            fills = opposite_rows(source["cloud"], source_pose)[0] < 0
            twins = _reweighted(self._features(source, mirrored(source_pose)), _WITH_A_FRAGMENT)
            anchors = torch.cat([anchors, twins[:, source["anchors"][fills[source["anchors"]]]]], dim=1)
            goals, owners = torch.cat([goals, twins[:, fills]], dim=1), torch.cat([owners, count + owners[fills]])
        stiffness = FRAGMENT_STIFFNESS if is_partial else STIFFNESS
        moved = bent(features, target["cloud"], target["anchors"], anchors, stiffness)
        rows, costs = nearest_neighbors(moved @ directions, goals @ directions, self.voters)
        least = (moved - gather_rows(goals, rows[..., 0])).square_().sum(-1, keepdim=True)
        costs = costs - costs[..., :1] + least
        return _Found(owners[rows], costs, owners[_most_precise(features, goals, rows, rows >= count)])


def _reweighted(features: Tensor, factors: tuple[float, ...]) -> Tensor:
    widths = features.shape[-1] - sum(_FEATURE_WIDTHS), *_FEATURE_WIDTHS
    columns = tuple(factor for factor, width in zip(factors, widths, strict=True) for _ in range(width))
    return features * constant(columns, features)


def _most_precise(features: Tensor, goals: Tensor, rows: Tensor, is_twin: Tensor) -> Tensor:
    """`(B, M)`: one of each point's `rows` `(B, M, K)`, on the side of the first, for which the confidence speaks."""
    features, goals = (_reweighted(values, _IN_PLACING) for values in (features, goals))
    misses = torch.linalg.vector_norm(gather_rows(goals, rows).sub_(features[:, :, None]), dim=-1)
    return rows.gather(2, misses.masked_fill_(is_twin != is_twin[..., :1], torch.inf).argmin(2, keepdim=True))[..., 0]
