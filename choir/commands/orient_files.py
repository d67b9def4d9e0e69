"""What `choir orient` does with each file."""

from argparse import Namespace
from pathlib import Path

import choir
from choir.commands.orient_results import ROTATIONS, PoseWriter
from vncore.cli.job_options import import_modules
from vncore.cli.jobs import Job, JobRunner, Result
from vncore.io import open_shape


def orient_files(options: Namespace) -> int:
    with JobRunner(options.shapes, options, ROTATIONS) as runner:
        # After the checks above, which need not wait for torch.
        from vncore.store.checkpoints import DEFAULT_MODEL, find_checkpoint

        writer = PoseWriter(options, runner.jobs)
        modules = import_modules(options.imports)
        model = choir.load(options.model, options.device)

        def orient_file(job: Job, folder: Path) -> Result:
            file = open_shape(job.path, options.columns)
            prepared, pose = model.examine(file.shape, options.up, options.gravity, floor=not options.keep_floor)
            return writer.write(job, folder, file, prepared.points, pose)

        summary = {"model": options.model or DEFAULT_MODEL, **writer.summary}
        if options.gravity:
            summary["gravity"] = options.gravity
        runner.plan(summary, [find_checkpoint(options.model, "choir"), *modules, options.keep_floor], writer.choices)
        return runner.run(orient_file, writer.report("choir orient"))
