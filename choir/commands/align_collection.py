"""From the files of `choir align` to their poses."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from choir.alignment.api import align_to_reference, even_cloud, pose_of
from choir.alignment.collection import progress_bar
from choir.api import Pose
from vncore.cli.jobs import Job
from vncore.cli.jobs.messages import say
from vncore.cli.jobs.workers import working_through
from vncore.inference.prepare import prepare
from vncore.io import read_shape

_MISFIT = 0.5
"""The typicality under which a shape is reported as unlike the others."""


def read_cloud(path: Path, options: Namespace) -> tuple[np.ndarray, np.ndarray]:
    """The file's cloud, and its centre."""
    prepared = prepare(read_shape(path, options.columns))
    return even_cloud(prepared), prepared.center


def align_jobs(
    jobs: Sequence[Job], reference: np.ndarray | None, options: Namespace
) -> dict[Job, tuple[np.ndarray, Pose, bool]]:
    """For each file that can be read: its cloud, its pose, and whether it is unlike the others."""

    def try_reading(number: int) -> tuple[np.ndarray, np.ndarray] | None:
        try:
            return read_cloud(jobs[number].path, options)
        except Exception:  # It is read again when its turn comes, and reported then.
            return None

    with working_through(try_reading, len(jobs), options.workers) as outcomes, progress_bar(shown=True) as bar:
        outcomes_by_job = zip(jobs, bar.track(outcomes, len(jobs), description="Reading"), strict=True)
        shapes = {job: outcome for job, outcome in outcomes_by_job if outcome is not None}
    if not shapes:
        return {}
    if len(shapes) == 1 and reference is None:
        say("note: one shape has nothing to be aligned with, and keeps its pose; give more, or --like")
    alignment = align_to_reference([cloud for cloud, _ in shapes.values()], reference, progress=True)
    misfits = (alignment.typicality < _MISFIT).tolist()
    for job in (job for job, is_misfit in zip(shapes, misfits, strict=True) if is_misfit):
        say(f"note: {job.path} is unlike the other shapes in any pose")
    return {
        job: (cloud, pose_of(alignment, row, center), misfits[row])
        for row, (job, (cloud, center)) in enumerate(shapes.items())
    }
