"""Where each value of a PLY file lies: at a byte of a binary body, or in a cell of a text."""

import struct
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vncore.errors import InputError
from vncore.io.cells import Cells
from vncore.io.limits import check_complete
from vncore.io.polygons import runs


class Property(NamedTuple):
    name: str
    dtype: np.dtype
    count_type: np.dtype | None
    """None unless it is a list."""
    type_span: tuple[int, int]
    """Where the header names `dtype`."""


@dataclass
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)

    @property
    def scalar_names(self) -> list[str]:
        """The name of each property, but "" for a list."""
        return [prop.name if prop.count_type is None else "" for prop in self.properties]


Update = tuple[Element, int, np.ndarray]
"""An element, one of its properties, and that property's new values."""


class Body(ABC):
    def __init__(self) -> None:
        self._starts: dict[int, np.ndarray] = {}

    @abstractmethod
    def _width(self, dtype: np.dtype) -> int:
        """How many places a value takes."""

    @abstractmethod
    def _read(self, places: np.ndarray, dtype: np.dtype, is_index: bool = False) -> np.ndarray: ...

    @abstractmethod
    def updated(self, updates: list[Update], types: list[np.dtype]) -> bytes | bytearray:
        """The body with new values, each stored as its entry of `types`."""

    def _places(self, element: Element, column: int) -> np.ndarray:
        """Where a property starts in each record. One column past the last gives the records' ends."""
        places, shift = self._starts[id(element)], 0
        for prop in element.properties[:column]:
            if prop.count_type is not None:
                places = places + self._width(prop.dtype) * self._sizes(places + shift, prop.count_type)
            shift += self._width(prop.dtype if prop.count_type is None else prop.count_type)
        return places + shift

    def _sizes(self, places: np.ndarray, count_type: np.dtype) -> np.ndarray:
        sizes = self._read(places, count_type, is_index=True).astype(np.int64)
        if sizes.min(initial=0) < 0:
            raise InputError("has a list of negative length")
        return sizes

    def scalars(self, element: Element, column: int) -> np.ndarray:
        return self._read(self._places(element, column), element.properties[column].dtype)

    def lists(self, element: Element, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The entries of all records' lists in one array, and the length of each list."""
        _, dtype, count_type, _ = element.properties[column]
        assert count_type is not None
        places = self._places(element, column)
        sizes = self._sizes(places, count_type)
        return self._read(runs(places + self._width(count_type), sizes, self._width(dtype)), dtype, True), sizes


class TextBody(Body):
    """One record per line. Values are read as float64: survey coordinates are often declared as `float`."""

    def __init__(self, data: bytes, elements: list[Element], lines_above: int) -> None:
        super().__init__()
        self._cells = cells = Cells(data, lines_above=lines_above)
        row = 0
        for element in elements:
            check_complete(len(cells) - row, element.count, f"{element.name} rows")
            rows = slice(row, row + element.count)
            self._starts[id(element)], ends = cells.firsts[rows], cells.firsts[rows] + cells.widths[rows]
            for column, prop in enumerate(element.properties, 1):
                if prop.count_type is not None:  # Its length must be there before it can be read.
                    self._check_within(self._places(element, column - 1) + 1, ends, row)
            self._check_within(self._places(element, len(element.properties)), ends, row)
            row += element.count

    def _check_within(self, needed: np.ndarray, ends: np.ndarray, first_row: int) -> None:
        if (needed > ends).any():
            raise self._cells.fault(first_row + int((needed > ends).argmax()), "has too few values")

    def _width(self, dtype: np.dtype) -> int:
        return 1

    def _read(self, places: np.ndarray, dtype: np.dtype, is_index: bool = False) -> np.ndarray:
        return self._cells.integers(places) if is_index else self._cells.numbers(places)

    def updated(self, updates: list[Update], types: list[np.dtype]) -> bytes:
        return self._cells.updated((self._places(element, column), update) for element, column, update in updates)


def _at_every_byte(data: bytes | bytearray | memoryview, dtype: np.dtype) -> np.ndarray:
    """A view whose entry `i` is the value that starts at byte `i`."""
    return np.ndarray(max(len(data) - dtype.itemsize + 1, 0), dtype, data, strides=(1,))


class BinaryBody(Body):
    def __init__(self, data: memoryview, elements: list[Element]) -> None:
        super().__init__()
        self._data, start = data, 0
        for element in elements:
            bounds = self._even_bounds(element, start)
            bounds = self._walk(element, start, element.count) if bounds is None else bounds
            check_complete(len(bounds) - 1, element.count, f"{element.name} rows")
            self._starts[id(element)], start = bounds[:-1], int(bounds[-1])

    def _even_bounds(self, element: Element, start: int) -> np.ndarray | None:
        """The records' starts and their end, if all lists are as long as in the first record, as is usual."""
        if len(first := self._walk(element, start, min(element.count, 1))) == 1:
            return first
        size = int(first[1]) - start
        count = min(element.count, (len(self._data) - start) // size)
        bounds, shift = start + size * np.arange(count + 1), 0
        for _, dtype, count_type, _ in element.properties:
            if count_type is not None:
                sizes = self._read(bounds[:-1] + shift, count_type)
                if count < element.count or (sizes != sizes[0]).any():
                    return None
                shift += count_type.itemsize + dtype.itemsize * (int(sizes[0]) - 1)
            shift += dtype.itemsize
        return bounds

    def _walk(self, element: Element, start: int, count: int) -> np.ndarray:
        """The bounds of up to `count` records, found one by one."""
        steps, skipped = [], 0
        for _, dtype, count_type, _ in element.properties:
            if count_type is None:
                skipped += dtype.itemsize
                continue
            code = count_type.str[0].replace("|", "<") + {1: "B", 2: "H", 4: "I", 8: "Q"}[count_type.itemsize]
            steps.append((skipped, struct.Struct(code).unpack_from, count_type.itemsize, dtype.itemsize))
            skipped = 0
        bounds, data = [start], self._data
        try:
            for _ in range(count):
                for before, unpack, count_bytes, entry_bytes in steps:
                    start += before + count_bytes + entry_bytes * unpack(data, start + before)[0]
                start += skipped
                if start > len(data):
                    break
                bounds.append(start)
        except (struct.error, OverflowError):
            pass  # The file ends within a record, which the caller reports.
        return np.array(bounds)

    def _width(self, dtype: np.dtype) -> int:
        return dtype.itemsize

    def _read(self, places: np.ndarray, dtype: np.dtype, is_index: bool = False) -> np.ndarray:
        return _at_every_byte(self._data, dtype)[places]

    def updated(self, updates: list[Update], types: list[np.dtype]) -> bytearray:
        # Integers that become floats may need more bytes, which moves everything after them along.
        gaps = [
            np.repeat(self._places(element, column), dtype.itemsize - element.properties[column].dtype.itemsize)
            for (element, column, _), dtype in zip(updates, types, strict=True)
            if dtype != element.properties[column].dtype
        ]
        added = np.sort(np.concatenate(gaps)) if gaps else np.empty(0, np.int64)
        data = bytearray(np.insert(np.frombuffer(self._data, np.uint8), added, 0).data if gaps else self._data)
        for (element, column, update), dtype in zip(updates, types, strict=True):
            places = self._places(element, column)
            if dtype != element.properties[column].dtype:
                update = np.where(np.isnan(update), self.scalars(element, column), update)
            if len(added):
                places = places + np.searchsorted(added, places)
            is_new = ~np.isnan(update)
            _at_every_byte(data, dtype)[places[is_new]] = update[is_new]
        return data
