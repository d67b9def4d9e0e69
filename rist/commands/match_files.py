"""The inputs of `rist match`, read and checked before any model loads."""

from argparse import Namespace

import rist
from vncore.cli.job_options import import_modules
from vncore.cli.jobs import JobRunner, Layout
from vncore.io import read_keypoints, read_labels, read_shape

SOURCE_PLY = "source.colored.ply"
MATCHES = Layout("matches.json", ".matches.csv", (SOURCE_PLY,))


def match_files(options: Namespace) -> int:
    shape_paths, label_paths = zip((options.source, options.labels), *options.vote, strict=True)
    other_inputs = [path for path in (*shape_paths, *label_paths, options.keypoints) if path]
    with JobRunner(options.targets, options, MATCHES, other_inputs) as runner:
        shapes = [read_shape(path, options.columns) for path in shape_paths]
        labels = [read_labels(path, shape) for path, shape in zip(label_paths, shapes, strict=True) if path]
        keypoints = read_keypoints(options.keypoints, shapes[0]) if options.keypoints else None
        # After the checks above, which need not wait for torch.
        from rist.commands.match_results import MatchResults
        from vncore.store.checkpoints import DEFAULT_MODEL, find_checkpoint

        modules = import_modules(options.imports)
        model = rist.load(options.model, options.device)
        summary = {"model": options.model or DEFAULT_MODEL, "sources": [str(path) for path in shape_paths]}
        runner.plan(summary, [find_checkpoint(options.model, "rist"), *modules, *other_inputs])
        results = MatchResults(model, shapes, labels, keypoints, options.columns)
        return runner.run(results.write_target, results.report(), lambda out: results.write_source(out / SOURCE_PLY))
