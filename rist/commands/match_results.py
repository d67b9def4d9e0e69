"""The files and pictures that `rist match` makes of each target."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from rist.api import Examples
from rist.transfer.dense import best_rotation, carry
from rist.transfer.encoded import EncodedShape
from rist.transfer.examples import Outcome, PlacedKeypoints
from rist.transfer.voting import Vote
from vncore.cli.jobs import Job, Result
from vncore.inference.prepare import Prepared
from vncore.inference.runner import as_array
from vncore.io import Shape
from vncore.io.formats.ply import write_ply
from vncore.io.output import write_csv
from vncore.protocols import Correspondence
from vncore.viz import Card, Drawing, Marks, Report
from vncore.viz.colors import confidence_colors, label_colors, position_colors
from vncore.viz.content import CONFIDENCE

DOUBTFUL_LABELS, DOUBTFUL_MATCHES = 0.8, 0.5
"""A result is doubtful below this mean confidence of its labels, or without labels of its matches."""
DIGITS = 4
SHOWN_SHARE = 0.1
"""The page names the examples that had at least this share of the vote."""


def _xyz(points: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + axis: values for axis, values in zip("xyz", points.T, strict=True)}


def _write_colored(path: Path, shape: Shape, colors: np.ndarray, **fields: np.ndarray) -> None:
    channels = dict(zip(("red", "green", "blue"), colors.T, strict=True))
    write_ply(path, _xyz(shape.points) | channels | fields, shape.triangles)


def _match_colors(source: EncodedShape, positions: np.ndarray) -> np.ndarray:
    """By where `positions` lie on the upright source, so that examples of one kind agree."""
    with np.errstate(invalid="ignore"):
        upright = source.prepared.to_unit(positions) @ source.upright.T
    return position_colors(upright, source.prepared.points @ source.upright.T)


def _matched_pose(correspondence: Correspondence, source: EncodedShape, target: Prepared) -> np.ndarray:
    """The pose that lays the target on the upright source, which need not be the one that the orienter likes best."""
    if correspondence.rotation is not None:
        return source.upright @ as_array(correspondence.rotation[0])
    return source.upright @ best_rotation(target.points, source.prepared.points[as_array(correspondence.indices[0])])


class MatchResults:
    """With `follows_closest`, a target's matches lead to the example that fits it best, and otherwise to the first."""

    def __init__(self, examples: Examples, follows_closest: bool, encode: Callable[[Path], EncodedShape]) -> None:
        self._examples, self._follows_closest, self._encode = examples, follows_closest, encode
        self._first = examples.examples[0]

    def _colors(self, source: EncodedShape, rows: np.ndarray, labels: np.ndarray | None) -> dict[str, np.ndarray]:
        """For points whose counterparts are these `rows` of the source's network cloud."""
        colors, names = {}, self._examples.label_names
        if labels is not None:
            colors["labels"] = label_colors(labels.astype(names.dtype), names)
        return colors | {"match": _match_colors(source, source.prepared.from_unit(source.prepared.points[rows]))}

    def report(self) -> Report:
        drawings, names = {}, self._examples.label_names
        for name, shape, labels, keypoints in self._examples.examples:
            points = shape.prepared.points
            marks = Marks(keypoints.names, shape.prepared.to_unit(keypoints.points)) if keypoints else Marks()
            colors = self._colors(shape, np.arange(len(points)), labels)
            drawings[name] = Drawing(points, shape.upright[None], colors, keypoints=marks)
        legend = dict(zip(map(str, names), label_colors(names, names), strict=True)) if len(names) else {}
        notes = ["The least sure come first, each in the pose in which it was matched."]
        return Report("rist match", notes, drawings, legend)

    def write_source(self, path: Path) -> None:
        shape = self._first.shape.prepared.shape
        _write_colored(path, shape, _match_colors(self._first.shape, shape.points))

    def write_target(self, job: Job, folder: Path) -> Result:
        model, stem = self._examples.model, folder / job.name.name
        target = self._encode(job.path)
        outcome, prepared = self._examples.follow(target), target.prepared
        source = outcome.closest if self._follows_closest else self._first
        correspondence = outcome.correspondences.get(source.name) or model.correspond(source.shape, target)
        _write_matches(stem, correspondence, source.shape, prepared)
        if outcome.vote:
            self._write_labels(stem, outcome.vote, prepared)
        marks = self._write_keypoints(stem, outcome.keypoints, prepared) if outcome.keypoints else Marks()

        labels = outcome.vote.labels if outcome.vote else None
        colors = self._colors(source.shape, as_array(correspondence.indices[0]), labels)
        colors[CONFIDENCE] = confidence_colors(outcome.confidence)
        pose = _matched_pose(outcome.correspondences[outcome.closest.name], outcome.closest.shape, prepared)
        card = _card(outcome, Drawing(prepared.points, pose[None], colors, keypoints=marks))
        values = {
            "mean_confidence": float(correspondence.confidence.mean()),
            "source": source.name,
            "confidence": card.confidence,
            "fits": outcome.fits,
            "followed": {name: round(share, DIGITS) for name, share in outcome.followed.items()},
            "parts": {str(label): name for label, name in outcome.parts.items()},
        }
        return Result(values, card, prepared.shape.warnings, prepared.shape.companions)

    def _write_labels(self, stem: Path, vote: Vote, target: Prepared) -> None:
        rows = vote.on(target)
        _write_vote(Path(f"{stem}.labels.csv"), "row", rows)
        _write_colored(Path(f"{stem}.labels.ply"), target.shape, label_colors(rows.labels, self._examples.label_names))
        if target.shape.face_count:
            _write_vote(Path(f"{stem}.face_labels.csv"), "face", vote.on(target, per_face=True))

    def _write_keypoints(self, stem: Path, keypoints: PlacedKeypoints, target: Prepared) -> Marks:
        names, (rows, confidence, points), sources = keypoints
        table = {"name": np.array(names), **_xyz(points), "row": rows, "confidence": confidence.round(DIGITS)}
        if self._follows_closest:
            table["example"] = np.array(sources)
        write_csv(Path(f"{stem}.keypoints.csv"), table)
        return Marks(names, target.to_unit(points), confidence)


def _write_matches(stem: Path, correspondence: Correspondence, source: EncodedShape, target: Prepared) -> None:
    rows, confidence, points = carry(correspondence, target, source.prepared, target.shape.points)
    table = {"row": np.arange(len(rows)), "source_row": rows, "confidence": confidence.round(DIGITS)}
    write_csv(Path(f"{stem}.matches.csv"), table | _xyz(points, "source_"))
    colors = _match_colors(source, points)
    _write_colored(Path(f"{stem}.colored.ply"), target.shape, colors, confidence=confidence.astype(np.float32))


def _write_vote(path: Path, unit: str, vote: Vote) -> None:
    numbers = {"share": vote.shares.round(DIGITS), "confidence": vote.confidence.round(DIGITS)}
    write_csv(path, {unit: np.arange(len(vote.labels)), "label": vote.labels} | numbers)


def _card(outcome: Outcome, drawing: Drawing) -> Card:
    confidence = float(outcome.confidence.mean())
    doubtful = confidence < (DOUBTFUL_LABELS if outcome.vote else DOUBTFUL_MATCHES)
    shown = [name for name, share in outcome.followed.items() if share >= SHOWN_SHARE or name == outcome.closest.name]
    return Card(drawing, confidence, doubtful, "" if outcome.fits else "no example fits", shown)
