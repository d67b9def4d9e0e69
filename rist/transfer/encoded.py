"""A shape as a matcher has seen it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from vncore.inference.prepare import Prepared
from vncore.inference.runner import as_array
from vncore.protocols import Code, Correspondence


class EncodedShape(NamedTuple):
    """Stands in for its shape in any call to the model that encoded it, and saves encoding it again."""

    prepared: Prepared
    code: Code
    example: Tensor | None
    """An empty tensor of the kind that was given, if one was."""
    sketch: np.ndarray
    """For `resemblance`."""

    @property
    def upright(self) -> np.ndarray:
        """`(3, 3)`: the matcher's likeliest pose; the identity if it has none."""
        return as_array(self.code["rotation"][0]) if "rotation" in self.code else np.eye(3)

    @property
    def pose_confidence(self) -> float:
        return float(self.code["pose_confidence"][0]) if "pose_confidence" in self.code else 1.0

    @property
    def kind(self) -> int:
        """Equal for shapes that the matcher takes for one kind; 0 where it names none."""
        return int(self.code["kind"][0]) if "kind" in self.code else 0


Correspond = Callable[[EncodedShape, EncodedShape], Correspondence]
"""From a source and a target to the network's own result."""
