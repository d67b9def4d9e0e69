"""The inputs of `rist match`, read and checked before any model loads."""

from argparse import Namespace

import rist
from vncore.cli.jobs import Batch
from vncore.io import read_keypoints, read_labels, read_shape


def match_files(options: Namespace) -> int:
    shape_paths, label_paths = zip((options.source, options.labels), *options.vote, strict=True)
    other_inputs = [path for path in (*shape_paths, *label_paths, options.keypoints) if path]
    batch = Batch(options.targets, options, "matches.json", other_inputs)
    shapes = [read_shape(path) for path in shape_paths]
    labels = [read_labels(path, shape) for path, shape in zip(label_paths, shapes, strict=True) if path]
    keypoints = read_keypoints(options.keypoints, shapes[0]) if options.keypoints else None
    from rist.commands.match_results import (  # After the checks above, which need not wait for torch.
        SOURCE_PLY,
        MatchResults,
    )

    batch.output.check_free(SOURCE_PLY)
    results = MatchResults(rist.load(options.model, options.device), shapes, labels, keypoints)
    summary = {"model": options.model or "all", "sources": [str(path) for path in shape_paths]}
    return batch.run(results.write_target, summary, results.report(), results.write_source)
