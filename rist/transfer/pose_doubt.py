"""How much doubt of a shape's pose casts on its labels. All examples can agree on a target that lies wrongly."""

import numpy as np

from rist.transfer.encoded import EncodedShape
from vncore.inference.runner import as_array
from vncore.neighbors import gather_rows, nearest_point
from vncore.protocols import Code

_MOST_DOUBT = 0.5
"""A match mends many a pose of which the orienter knows nothing."""
_LEAST_PROBABILITY = 1e-9


def pose_trust(shape: EncodedShape, labels: np.ndarray) -> float:
    """A factor on the confidence of `labels`, of which the network's points have one each.

    A doubt counts by the labels at stake: none in a table's half turn, and all where a laptop's halves swap.
    """
    # Squared, since a turn that changes only some labels fits the examples worse, and so loses in the match.
    return 1 - min(1 - shape.pose_confidence, _MOST_DOUBT) * _share_at_stake(shape.code, labels) ** 2


def _share_at_stake(code: Code, labels: np.ndarray) -> float:
    """The share of the labels that the runner-up poses would change. Without any, all are at stake."""
    if not code.keys() >= {"cloud", "anchors", "rotations", "probabilities"} or code["rotations"].shape[1] < 2:
        return 1.0
    cloud, poses, anchors = code["cloud"], code["rotations"][0], code["anchors"]
    turned = gather_rows(cloud, anchors) @ poses[1:].mT @ poses[0]
    places = nearest_point(turned.flatten(0, 1)[None], cloud).view(len(turned), -1)
    changed = (labels[as_array(places)] != labels[as_array(anchors)]).mean(1)
    return float(np.average(changed, weights=as_array(code["probabilities"][0, 1:]) + _LEAST_PROBABILITY))
