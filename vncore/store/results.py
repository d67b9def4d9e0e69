"""`results.json`: the metrics of a `test` or a `validate`, and exactly what they were measured on."""

import json
from pathlib import Path
from typing import Any

from vncore.errors import InputError
from vncore.io.atomic import writing_atomically
from vncore.store.migrations import FORMAT, migrated_results

RESULTS = "results.json"


def write_results(results: dict[str, Any], folder: Path) -> Path:
    with writing_atomically(folder / RESULTS) as scratch:
        scratch.write_text(json.dumps({"format": FORMAT, **results}, indent=2, default=str) + "\n", encoding="utf-8")
    return folder / RESULTS


def read_results(folder: Path) -> dict[str, Any]:
    """A run's results in today's format. What an earlier format did not record is None."""
    path = folder / RESULTS
    try:
        results = json.loads(path.read_bytes())
        newer = results["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not the results of a rist-choir run") from error
    if newer:
        raise InputError(f"{path}: results format {results['format']} needs a newer rist-choir")
    return migrated_results(results)
