"""The record as users read it: the summary file, and the rows of the review page."""

import json
from typing import Any

from vncore.cli.jobs.record import Record
from vncore.viz.content import Row, State

OTHER_SETTINGS = "made by an earlier run, with other settings"


def summary_text(record: Record) -> str:
    """JSON with one line for each shape."""
    lists = {
        "shapes": [_shape_line(record, name) for name in record.inputs if name in record.entries],
        "failed": [
            json.dumps({"input": path, "error": record.failed[name]})
            for name, path in record.inputs.items()
            if name in record.failed
        ],
        "not_reached": [json.dumps(path) for name, path in record.inputs.items() if name in record.waiting],
    }
    texts = {key: json.dumps(value) for key, value in record.summary.items()}
    texts |= {key: "[\n    " + ",\n    ".join(lines) + "\n  ]" if lines else "[]" for key, lines in lists.items()}
    return "{\n" + ",\n".join(f"  {json.dumps(key)}: {text}" for key, text in texts.items()) + "\n}\n"


def _shape_line(record: Record, name: str) -> str:
    entry = record.entries[name]
    is_outdated = name in record.waiting or name in record.failed
    outputs = [output for output in entry.outputs if output not in record.missing]
    head: dict[str, Any] = {"input": entry.input if is_outdated else record.inputs[name], "outputs": outputs}
    head |= {key: value for key, value in entry.summary.items() if record.summary.get(key) != value}
    if is_outdated:
        head["outdated"] = True
    return f"{json.dumps(head)[:-1]}, {entry.values_text[1:]}" if entry.values else json.dumps(head)


def rows(record: Record) -> list[Row]:
    return [_row(record, name) for name in record.inputs]


def _row(record: Record, name: str) -> Row:
    if name in record.failed:
        return Row(name, State.FAILED, notes=[record.failed[name]])
    if name in record.waiting or name not in record.entries:
        return Row(name, State.NOT_REACHED)
    entry = record.entries[name]
    state = State.DOUBTFUL if entry.values.get("doubtful") else State.DONE
    if entry.settings != record.settings:  # Its drawing would not fit the page's legend and axes.
        return Row(name, state, entry.card.get("confidence", entry.values.get("confidence")), notes=[OTHER_SETTINGS])
    card, warnings = entry.card, entry.values.get("warnings", [])
    return Row(name, state, card["confidence"], card["caption"], warnings, card["sources"], entry.digest, entry.choice)
