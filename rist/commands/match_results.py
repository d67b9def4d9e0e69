"""The files and pictures that `rist match` makes of each target."""

from pathlib import Path

import numpy as np

from rist.api import EncodedShape, MatchModel, carry, spread_vote
from rist.transfer.dense import best_rotation
from rist.transfer.voting import Vote, vote
from vncore.cli.jobs import Job, Result
from vncore.inference.runner import as_array
from vncore.io import Keypoints, Labels, Shape, read_shape
from vncore.io.formats.ply import write_ply
from vncore.io.output import write_csv
from vncore.viz import Card, Drawing, Marks, Report
from vncore.viz.colors import confidence_colors, label_colors, position_colors
from vncore.viz.content import CONFIDENCE

DOUBTFUL_BELOW = 0.5


def _aligned(shape: EncodedShape, unit_positions: np.ndarray) -> np.ndarray:
    return unit_positions @ as_array(shape.code["rotation"][0]).T if "rotation" in shape.code else unit_positions


def _xyz(points: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + axis: values for axis, values in zip("xyz", points.T, strict=True)}


def _write_colored(path: Path, shape: Shape, colors: np.ndarray, **fields: np.ndarray) -> None:
    channels = dict(zip(("red", "green", "blue"), colors.T, strict=True))
    write_ply(path, _xyz(shape.points) | channels | fields, shape.triangles)


class MatchResults:
    """Matches and keypoints come from the first source. All sources vote on the labels."""

    def __init__(
        self,
        model: MatchModel,
        shapes: list[Shape],
        labels: list[Labels],
        keypoints: Keypoints | None,
        columns: list[str] | None,
    ) -> None:
        self._model, self._keypoints, self._columns = model, keypoints, columns
        self._sources = [model.encode(shape) for shape in shapes]
        self._source = self._sources[0]
        self._labels = [source.prepared.labels(values) for source, values in zip(self._sources, labels, strict=False)]
        self._label_names = np.unique(np.concatenate(self._labels or [np.empty(0)]))

    def _match_colors(self, source_positions: np.ndarray) -> np.ndarray:
        source, prepared = self._source, self._source.prepared
        with np.errstate(invalid="ignore"):
            positions = _aligned(source, prepared.to_unit(source_positions))
        return position_colors(positions, _aligned(source, prepared.points))

    def _drawing(
        self, shape: EncodedShape, source_points: np.ndarray, labels: np.ndarray | None, keypoints: Marks
    ) -> Drawing:
        """`source_points` and `labels` give, for each of the shape's network points, its counterpart and label."""
        points, source = shape.prepared.points, self._source.prepared
        colors = {"match": self._match_colors(source.from_unit(source.points[source_points]))}
        if labels is not None:
            colors = {"labels": label_colors(labels.astype(self._label_names.dtype), self._label_names)} | colors
        # The pose that lays the shape on its matches, which need not be the one that the orienter likes best.
        rotation = best_rotation(points, _aligned(self._source, source.points[source_points]))
        keypoints = keypoints._replace(points=shape.prepared.to_unit(keypoints.points))
        return Drawing(points, rotation[None], colors, keypoints=keypoints)

    def report(self) -> Report:
        prepared, names = self._source.prepared, self._label_names
        keypoints = Marks(self._keypoints.names, self._keypoints.points) if self._keypoints else Marks()
        labels = next(iter(self._labels), None)
        return Report(
            "rist match",
            ["The least sure come first, each in the pose in which it was matched."],
            {prepared.shape.name: self._drawing(self._source, np.arange(len(prepared.points)), labels, keypoints)},
            dict(zip(map(str, names), label_colors(names, names), strict=True)) if self._labels else {},
        )

    def write_source(self, path: Path) -> None:
        shape = self._source.prepared.shape
        _write_colored(path, shape, self._match_colors(shape.points))

    def write_target(self, job: Job, folder: Path) -> Result:
        target = self._model.encode(read_shape(job.path, self._columns))
        shape, stem = target.prepared.shape, folder / job.name.name
        correspondences = [self._model.correspond(source, target) for source in self._sources]
        match = carry(correspondences[0], target, self._source, shape.points)
        table = {
            "row": np.arange(len(shape.points)),
            "source_row": match.indices,
            "confidence": match.confidence.round(4),
        }
        write_csv(Path(f"{stem}.matches.csv"), table | _xyz(match.points, "source_"))
        colors = self._match_colors(match.points)
        _write_colored(Path(f"{stem}.colored.ply"), shape, colors, confidence=match.confidence.astype(np.float32))

        result = vote(correspondences, self._labels) if self._labels else None
        if result:
            self._write_labels(stem, result, target)
        keypoints = self._write_keypoints(stem, self._keypoints, target) if self._keypoints else Marks()

        indices, confidence = as_array(correspondences[0].indices[0]), as_array(correspondences[0].confidence[0])
        drawing = self._drawing(target, indices, result.labels if result else None, keypoints)
        drawing = drawing._replace(colors={**drawing.colors, CONFIDENCE: confidence_colors(confidence)})
        mean = float(confidence.mean())
        return Result(
            {"mean_confidence": mean}, Card(drawing, mean, mean < DOUBTFUL_BELOW), shape.warnings, shape.companions
        )

    def _write_labels(self, stem: Path, result: Vote, target: EncodedShape) -> None:
        shape = target.prepared.shape
        labels, shares = spread_vote(result, target.prepared)
        write_csv(
            Path(f"{stem}.labels.csv"), {"row": np.arange(len(labels)), "label": labels, "share": shares.round(4)}
        )
        _write_colored(Path(f"{stem}.labels.ply"), shape, label_colors(labels, self._label_names))
        if shape.face_count:
            labels, shares = spread_vote(result, target.prepared, per_face=True)
            table = {"face": np.arange(len(labels)), "label": labels, "share": shares.round(4)}
            write_csv(Path(f"{stem}.face_labels.csv"), table)

    def _write_keypoints(self, stem: Path, keypoints: Keypoints, target: EncodedShape) -> Marks:
        moved = self._model.transfer_keypoints(self._source, keypoints.points, target)
        table = {"name": np.array(keypoints.names), **_xyz(moved.points), "row": moved.indices}
        write_csv(Path(f"{stem}.keypoints.csv"), table | {"confidence": moved.confidence.round(4)})
        return Marks(keypoints.names, moved.points, moved.confidence)
