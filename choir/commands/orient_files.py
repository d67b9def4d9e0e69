"""What `choir orient` does with each file."""

from argparse import Namespace
from pathlib import Path

import numpy as np

import choir
from vncore.cli.jobs import Batch, Job
from vncore.inference.prepare import prepare
from vncore.io import Motion, open_shape
from vncore.viz import Card, Report, View
from vncore.viz.colors import position_colors


def orient_files(options: Namespace) -> int:
    batch = Batch(options.shapes, options, "rotations.json")
    from choir.api import UP_FRAMES  # After the checks above, which need not wait for torch.

    model = choir.load(options.model, options.device)

    def orient_file(job: Job, folder: Path) -> tuple[dict, Card]:
        batch.output.check_free(job.name)
        file = open_shape(job.path)
        prepared = prepare(file.shape)
        pose = model.orient(prepared, options.up)
        motion = Motion(pose.rotation, pose.center)
        file.write_moved(folder / job.name.name, motion)

        given, upright = np.stack([prepared.points, motion.turn(prepared.points)]) @ UP_FRAMES[options.up]
        colors = position_colors(upright, upright)
        views = [View("as given", given, colors), View("upright", upright, colors)]
        runners_up = zip(pose.rotations[1:].tolist(), pose.probabilities[1:].tolist(), strict=True)
        result = {
            "rotation": pose.rotation.tolist(),
            "center": pose.center.tolist(),
            "matrix": motion.matrix().tolist(),
            "confidence": pose.confidence,
            "runners_up": [{"rotation": rotation, "probability": share} for rotation, share in runners_up],
        }
        return result, Card(str(job.name), f"confidence {pose.confidence:.2f}", views)

    summary = {"model": options.model or "all", "up": options.up, "formula": "upright = (points - center) @ rotation.T"}
    notes = [f"Each shape as given and upright, drawn with +{options.up} up. A point has one colour in both."]
    return batch.run(orient_file, summary, Report("choir orient", notes))
