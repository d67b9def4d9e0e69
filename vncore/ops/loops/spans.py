"""Consecutive rows, dealt out to a loop's tasks."""

from collections.abc import Iterator

from vncore.ops.loops.language import Value, steps

SPAN = 256


def span_count(rows: int, size: int = SPAN) -> int:
    return -(-rows // size)


def span_rows(span: Value, rows: Value, size: Value | int = SPAN) -> Iterator[Value]:
    return steps(span * size, ((span + 1) * size).minimum(rows))
