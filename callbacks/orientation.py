"""Scores an orienter's stability and consistency, and how often it is upright."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor

from vncore.clouds import to_unit_ball
from vncore.errors import require_positive
from vncore.neighbors import spread_rows
from vncore.protocols import Orienter
from vncore.rotations import random_rotations, rotvec_to_matrix
from vncore.training.scoring import COUNT, Measure, ShapeData

from . import figures
from .corruption import shape_generator
from .metrics import Consistency, Stability, angles_to_mean, rotation_spread
from .scorer import Category, Scorer, Scores
from .upright import Upright, up_error

SYMMETRIES = {"table": 4, "bathtub": 2, "skateboard": 2, "bag": 2, "earphone": 2, "bottle": 360, "lamp": 360}
NOISE = 0.0125
_STABILITY_TESTS = ("", "_resampled", "_noisy")
_DEGREES, _PERCENT = Measure(higher_is_better=False), Measure(higher_is_better=True)
_MOST_DRAWN = 12


def turns_about_up(count: int) -> Tensor:
    angles = torch.arange(count, dtype=torch.float64) * (2 * math.pi / count)
    return rotvec_to_matrix(angles[:, None] * angles.new_tensor([0, 1, 0]))


class OrientationScorer(Scorer):
    """Stability and consistency in degrees. Consistency means something only on shapes that are stored aligned.

    Args:
        num_points: Points that the orienter sees of each shape.
        rotations: Rotations of each shape for stability.
        val_stability_shapes: Shapes of each category that stability is measured on in validation; all if null.
        test_stability_shapes: The same for testing.
        robustness: In testing, also measure stability under resampling and under noise (appendix B).
        symmetries: By category, how many turns about the up axis count as the same pose. It adds to the built-in list.
    """

    protocol = Orienter
    measures: ClassVar = {
        "shapes": COUNT,
        **dict.fromkeys(("consistency", "consistency_symmetric", "consistency_median"), _DEGREES),
        **{f"stability{folded}{test}": _DEGREES for folded in ("", "_symmetric") for test in _STABILITY_TESTS},
        **dict.fromkeys(("within_10", "up_within_10", "instance_up_within_10", "pose_within_15"), _PERCENT),
        "flips": Measure(higher_is_better=False, summed=True),
        "stability_plus_consistency": Measure(higher_is_better=False, tabled=False),
    }

    def __init__(
        self,
        num_points: int = 1024,
        rotations: int = 10,
        val_stability_shapes: int | None = 2,
        test_stability_shapes: int | None = None,
        robustness: bool = True,
        symmetries: dict[str, int] | None = None,
    ) -> None:
        super().__init__()
        self.symmetries = SYMMETRIES | (symmetries or {})
        require_positive(num_points=num_points, rotations=rotations, symmetries=min(self.symmetries.values()))
        require_positive(val_stability_shapes=val_stability_shapes, test_stability_shapes=test_stability_shapes)
        self.num_points, self.rotations, self.robustness = num_points, rotations, robustness
        self.limits = {"val": val_stability_shapes, "test": test_stability_shapes}

    def selecting_metric(self, network: Any, data: ShapeData) -> str | None:
        # The consistency of shapes that are not aligned is noise, and same-instance training allows such shapes.
        aligned = data.same_instance < 1 and not data.scramble
        if not (isinstance(network, Orienter) and aligned):
            return None
        return "instance_up_within_10" if data.splits["val"].headless else "stability_plus_consistency"

    def score(self, network: Any, category: Category) -> Scores:
        shapes, device = category.shapes, category.shapes["points"].device
        group = turns_about_up(self.symmetries.get(category.name, 1))
        rows = torch.arange(len(category), device=device)
        consistency = Consistency(len(category), group).to(device)
        upright = Upright().to(device)
        for chunk in category.share(rows, 64 if device.type == "cuda" else 4, "Consistency"):
            points = shapes["points"][chunk, : self.num_points]
            net_rotations = _best_rotation(network, points).double() @ shapes["rotation"][chunk].mT.double()
            consistency.update(chunk, net_rotations)
            upright.update(net_rotations)
            category.record_shapes(chunk, up_error=up_error(net_rotations))
        scores = {"shapes": torch.tensor(len(category)), **consistency.compute(), **upright.compute()}
        if not shapes.get("heading_known", torch.tensor(True)).all():
            scores = {name: scores[name] for name in ("shapes", "up_within_10")}
        with consistency.sync_context():
            category.record_shapes(rows, angle_to_mean=angles_to_mean(consistency.rotations))
        for test in _STABILITY_TESTS if self.robustness and category.split == "test" else ("",):
            stability = Stability(group).to(device)
            for row in category.share(spread_rows(len(rows), self.limits[category.split], device), 1, "Stability"):
                net_rotations = self._net_rotations(network, category, row, test)[None]
                stability.update(net_rotations)
                category.record_shapes(row, **{f"stability{test}": rotation_spread(net_rotations)})
            scores |= {name + test: value for name, value in stability.compute().items()}
        if "consistency" in scores:
            scores["stability_plus_consistency"] = scores["stability"] + scores["consistency"]
        return scores

    def summarize(self, scores: dict[str, Scores]) -> dict[str, float]:
        """Published figures count every shape once, whatever its category."""
        total = sum(values["shapes"] for values in scores.values())
        return {"instance_up_within_10": float(sum(v["up_within_10"] * v["shapes"] for v in scores.values()) / total)}

    def _net_rotations(self, network: Any, category: Category, row: Tensor, test: str) -> Tensor:
        generator = shape_generator(category.shapes["shape_seed"][row])
        stored = category.stored_points(row)[0]
        turns = random_rotations(self.rotations, generator).to(stored)
        copies = stored[: self.num_points].expand(self.rotations, -1, -1)
        if test == "_resampled":
            order = torch.rand(self.rotations, len(stored), generator=generator).argsort().to(stored.device)
            copies = stored[order[:, : self.num_points]]
        if test == "_noisy":
            copies = copies + NOISE * torch.randn(copies.shape, generator=generator).to(stored)
        return _best_rotation(network, copies @ turns).double() @ turns.mT.double()

    def draw(self, network: Any, categories: list[Category], metrics: dict[str, float]) -> None:
        rows = []
        for category in categories[:_MOST_DRAWN]:
            given = category.shapes["points"][:3, : self.num_points]
            upright = given @ _best_rotation(network, given).mT
            colors = [figures.position_colors(points) for points in upright]
            rows.append(
                [
                    figures.Panel(f"{category.name}: {stage}", points, color)
                    for stage, clouds in (("before", given), ("after", upright))
                    for points, color in zip(clouds, colors, strict=True)
                ]
            )
        figures.publish_clouds(categories[0].trainer, f"{categories[0].split}_orientation", rows)


def _best_rotation(network: Any, points: Tensor) -> Tensor:
    return network.orient(to_unit_ball(points)).rotations[:, 0]
