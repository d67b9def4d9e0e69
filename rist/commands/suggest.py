"""`rist suggest`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import rist
from vncore.cli.job_options import FORMATS_HELP, add_columns_option, add_model_options, import_modules
from vncore.errors import InputError


def main(argv: list[str]) -> int:
    parser = ArgumentParser(
        prog="rist suggest",
        description="List the shapes most worth labelling, best first. They cover what those labelled already do not.",
        epilog=FORMATS_HELP,
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the collection")
    parser.add_argument("--count", type=int, default=10, metavar="N", help="how many to list (default: 10)")
    parser.add_argument("--examples", type=Path, metavar="DIR", help="labelled shapes that are kept elsewhere")
    add_columns_option(parser)
    add_model_options(parser)
    options = parser.parse_args(argv)
    if options.count < 1:
        parser.error("--count must be 1 or more")
    return suggest(options)


def suggest(options: Namespace) -> int:
    from rist.transfer.folder import read_example, read_examples
    from vncore.cli.jobs.messages import say
    from vncore.io import find_shapes
    from vncore.viz import printable

    contents = find_shapes(options.folder, [options.examples] if options.examples else [])
    if options.folder in contents.unreadable:
        raise InputError(contents.unreadable[options.folder])
    if len(contents.shapes) < options.count:
        raise InputError(f"{options.folder}: holds {len(contents.shapes)} shapes, fewer than --count {options.count}")
    examples = read_examples(options.examples, options.columns) if options.examples else {}
    # After the checks above, which need not wait for torch.
    from rist.transfer.covering import covering, digest
    from vncore.cli.jobs.workers import working_through

    import_modules(options.imports)
    model = rist.load(options.model, options.device)

    def digest_file(number: int) -> tuple[Any, bool] | str:
        try:
            example = read_example(contents.shapes[number], options.columns)
            return digest(model.encode(example.shape)), example.is_annotated
        except InputError as error:
            return str(error)

    covered = [digest(model.encode(example.shape)) for example in examples.values()]
    digests, failures = {}, contents.unreadable | contents.unpaired
    with working_through(digest_file, len(contents.shapes), device=options.device) as outcomes:
        for found, outcome in zip(contents.shapes, outcomes, strict=True):
            if isinstance(outcome, str):
                failures[found.path] = outcome
            elif outcome[1]:
                covered.append(outcome[0])
            else:
                digests[found.path] = outcome[0]
    for message in failures.values():
        say(f"error: {message}")
    paths = list(digests)
    for place in covering(list(digests.values()), options.count, covered):
        print(printable(str(paths[place]), sys.stdout.encoding))
    return int(bool(failures))
