"""What `choir align` does: read every file, align the clouds, then write each file turned."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from choir.alignment.api import align_to_reference, even_cloud, pose_of
from choir.alignment.collection import progress_bar
from choir.api import Pose
from choir.commands.orient_results import ROTATIONS, PoseWriter
from vncore.cli.job_options import expand_wildcards
from vncore.cli.jobs import Job, JobRunner, Result
from vncore.cli.jobs.messages import say
from vncore.cli.jobs.workers import working_through
from vncore.errors import InputError
from vncore.inference.prepare import prepare
from vncore.io import open_shape, read_shape

_MISFIT = 0.5
"""The typicality under which a shape is reported as unlike the others."""


def align_files(options: Namespace) -> int:
    like = options.like
    is_apart = like and not any(
        like.resolve().is_relative_to(path.resolve()) for path in expand_wildcards(options.shapes)
    )
    with JobRunner(options.shapes, options, ROTATIONS, [like] if is_apart else []) as runner:
        writer = PoseWriter(options, runner.jobs)
        reference = _read(like, options)[0] if like else None
        # Sorted, so that the order of the arguments changes no result.
        jobs = sorted(runner.jobs, key=lambda job: job.key)
        summary = {"like": like and str(like), **writer.summary}
        # Each pose depends on all the shapes.
        pending = runner.plan(summary, [like, *(job.path for job in jobs)], writer.choices)
        found = _align(jobs, reference, options) if pending else {}

        def write_file(job: Job, folder: Path) -> Result:
            if job not in found:
                _read(job.path, options)  # raises what went wrong
                raise InputError(f"{job.path}: changed while it was being read")
            cloud, pose, is_misfit = found[job]
            result = writer.write(job, folder, open_shape(job.path, options.columns), cloud, pose)
            return result._replace(values=result.values | {"misfit": is_misfit})

        return runner.run(write_file, writer.report("choir align"))


def _read(path: Path, options: Namespace) -> tuple[np.ndarray, np.ndarray]:
    prepared = prepare(read_shape(path, options.columns))
    return even_cloud(prepared), prepared.center


def _align(
    jobs: Sequence[Job], reference: np.ndarray | None, options: Namespace
) -> dict[Job, tuple[np.ndarray, Pose, bool]]:
    """For each file that can be read: its cloud, its pose, and whether it is unlike the others."""

    def try_reading(number: int) -> tuple[np.ndarray, np.ndarray] | None:
        try:
            return _read(jobs[number].path, options)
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
