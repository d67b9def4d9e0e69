"""What `choir align` does: read every file, align the clouds, then write each file turned."""

from argparse import Namespace
from pathlib import Path

from choir.commands.orient_results import ROTATIONS, PoseWriter
from vncore.cli.job_options import expand_wildcards
from vncore.cli.jobs import Job, JobRunner, Result
from vncore.errors import InputError
from vncore.io import open_shape


def align_files(options: Namespace) -> int:
    like = options.like
    is_apart = like and not any(
        like.resolve().is_relative_to(path.resolve()) for path in expand_wildcards(options.shapes)
    )
    with JobRunner(options.shapes, options, ROTATIONS, [like] if is_apart else []) as runner:
        writer = PoseWriter(options, runner.jobs)
        # After the checks above, which need not wait for torch.
        from choir.commands.align_collection import align_jobs, read_cloud

        reference = read_cloud(like, options)[0] if like else None
        # Sorted, so that the order of the arguments changes no result.
        jobs = sorted(runner.jobs, key=lambda job: job.key)
        summary = {"like": like and str(like), **writer.summary}
        # Each pose depends on all the shapes.
        pending = runner.plan(summary, [like, *(job.path for job in jobs)], writer.choices)
        found = align_jobs(jobs, reference, options) if pending else {}

        def write_file(job: Job, folder: Path) -> Result:
            if job not in found:
                read_cloud(job.path, options)  # raises what went wrong
                raise InputError(f"{job.path}: changed while it was being read")
            cloud, pose, is_misfit = found[job]
            result = writer.write(job, folder, open_shape(job.path, options.columns), cloud, pose)
            return result._replace(values=result.values | {"misfit": is_misfit})

        return runner.run(write_file, writer.report("choir align"))
