"""The inputs of `rist match`, read and checked before any model loads."""

from argparse import Namespace

import rist
from rist.transfer.folder import read_example, read_examples
from vncore.cli.job_options import import_modules
from vncore.cli.jobs import JobRunner, Layout
from vncore.io import FoundShape, Shape, read_shape

SOURCE_PLY = "source.colored.ply"
MATCHES = Layout("matches.json", ".matches.csv", (SOURCE_PLY,))


def match_files(options: Namespace) -> int:
    if from_folder := options.source.is_dir():
        examples = read_examples(options.source, options.columns, skip=[options.output])
        files, read = list(examples), list(examples.values())
    else:
        files = [FoundShape(options.source, options.labels, options.keypoints)]
        files += [FoundShape(*paths) for paths in options.vote]
        read = [read_example(found, options.columns, fields=False) for found in files]
    other_inputs = [path for found in files for path in found if path]
    with JobRunner(options.targets, options, MATCHES, other_inputs) as runner:
        # After the checks above, which need not wait for torch.
        from rist.commands.match_results import MatchResults
        from vncore.store.checkpoints import DEFAULT_MODEL, find_checkpoint

        modules = import_modules(options.imports)
        model = rist.load(options.model, options.device)
        summary = {"model": options.model or DEFAULT_MODEL, "sources": [str(found.path) for found in files]}
        runner.plan(summary, [find_checkpoint(options.model, "rist"), *modules, *other_inputs, options.keep_floor])

        def encode(shape: Shape) -> "rist.EncodedShape":
            return model.encode(shape, floor=not options.keep_floor)

        shapes, labels, keypoints = zip(*read, strict=True)
        known = model.examples(list(map(encode, shapes)), labels, keypoints)
        results = MatchResults(known, from_folder, lambda path: encode(read_shape(path, options.columns)))
        write_shared = None if from_folder else lambda folder: results.write_source(folder / SOURCE_PLY)
        return runner.run(results.write_target, results.report(), write_shared)
