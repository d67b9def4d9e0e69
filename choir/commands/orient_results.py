"""How a pose becomes a turned file, an entry of `rotations.json` and a card of the review page.

Importing this loads no torch, so that a wrong path or a busy folder is refused at once.
"""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import choir
from choir.commands.orient_choices import ROTATION_TOLERANCE, Choice, read_choices
from vncore.cli.jobs import Job, Layout, Result
from vncore.cli.jobs.messages import say
from vncore.errors import InputError
from vncore.io import Motion
from vncore.io.output import file_digest
from vncore.io.shape import ShapeFile
from vncore.viz import Card, Drawing, Report
from vncore.viz.colors import position_colors

ROTATIONS = Layout("rotations.json")


class PoseWriter:
    """For `choir orient` and `choir align`. It applies `--up`, `--doubtful` and `--choose`."""

    def __init__(self, options: Namespace, jobs: Sequence[Job]) -> None:
        from choir.api import UP_FRAMES

        self._frame = UP_FRAMES[options.up]
        self._up, self._keeps_doubtful = options.up, options.doubtful == "keep"
        self.summary = {"up": options.up, "formula": "upright = (points - center) @ rotation.T"}
        if self._keeps_doubtful:
            self.summary["doubtful_shapes"] = "kept as given"
        self._choices = self._read_choices(options.choose, jobs) if options.choose else {}
        self.choices = {name: choice.rotation for name, choice in self._choices.items()}
        """For `JobRunner.plan`."""

    def _read_choices(self, path: Path, jobs: Sequence[Job]) -> dict[str, Choice]:
        choices = read_choices(path, self._up)
        strangers = sorted(choices.keys() - {job.key for job in jobs}, key=str)
        if strangers and len(strangers) == len(choices):
            raise InputError(f"{path}: names none of these shapes, but {strangers[0]}; give the same inputs as before")
        if strangers:
            say(f"note: {path} also names {strangers[0]}, which is not among the inputs ({len(strangers)} such)")
        for job in jobs:
            if job.key in choices and choices[job.key].sha256 not in (None, file_digest(job.path)):
                raise InputError(f"{job.path}: has changed since its pose was chosen; take it out of {path}")
        return choices

    def report(self, title: str) -> Report:
        note = f"The least sure come first. Pick a better pose or accept one, then save. Up is +{self._up}."
        return Report(title, [note], up=self._up, frame=self._frame)

    def write(self, job: Job, folder: Path, file: ShapeFile, cloud: np.ndarray, pose: "choir.Pose") -> Result:
        """`cloud` is what gets drawn, `Prepared.points`. `pose` holds arrays, and leads to the axis `--up`."""
        is_chosen = job.key in self.choices
        if is_chosen:
            pose = _with_first(pose, np.array(self.choices[job.key]))
        is_doubtful = pose.doubtful and not is_chosen
        is_kept = is_doubtful and self._keeps_doubtful
        motion = Motion(np.eye(3), np.zeros(3)) if is_kept else Motion(pose.rotation, pose.center)
        file.write_moved(folder / job.name.name, motion)

        candidates = list(zip(pose.rotations.tolist(), pose.probabilities.tolist(), strict=True))
        runners_up = candidates if is_kept else candidates[1:]
        values = {
            "rotation": motion.rotation.tolist(),
            "center": motion.center.tolist(),
            "matrix": motion.matrix().tolist(),
            "confidence": float(pose.confidence),
            "runners_up": [{"rotation": rotation, "probability": share} for rotation, share in runners_up],
            "kind": pose.kind,
            "chosen": is_chosen,
        }
        upright = cloud @ pose.rotation.T @ self._frame
        drawing = Drawing(cloud, pose.rotations, {"upright": position_colors(upright, upright)}, pose.probabilities)
        caption = "; ".join(filter(None, [pose.kind, "the file is left as given" if is_kept else None]))
        card = Card(drawing, pose.confidence, is_doubtful, caption)
        return Result(values, card, file.shape.warnings, file.shape.companions)


def _with_first(pose: "choir.Pose", rotation: np.ndarray) -> "choir.Pose":
    """`pose`, led by `rotation`. One that the model did not propose joins the others, with no probability."""
    rotations, probabilities = pose.rotations, pose.probabilities
    is_same = np.abs(rotations - rotation).max((1, 2)) < ROTATION_TOLERANCE
    if is_same[0]:
        return pose
    if not is_same.any():
        left, _, right = np.linalg.svd(rotation)  # A typed rotation is orthogonal to a few digits only.
        rotations = np.vstack([rotations, [left @ right]])
        probabilities, is_same = np.append(probabilities, 0), np.append(is_same, True)
    order = np.argsort(~is_same, kind="stable")
    rotations, probabilities = rotations[order], probabilities[order]
    return pose._replace(
        rotation=rotations[0], confidence=float(probabilities[0]), rotations=rotations, probabilities=probabilities
    )
