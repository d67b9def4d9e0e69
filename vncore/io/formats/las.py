"""LAS and LAZ, through laspy."""

import copy
import io
import struct
from pathlib import Path

import numpy as np

from vncore.errors import InputError
from vncore.io.columns import LABEL_NAMES, named_layout, plain_name
from vncore.io.limits import check_complete, check_counts, check_size, reading
from vncore.io.shape import Motion, Shape, apply_update

LAYOUT = struct.Struct("<4s20xBB68xHIIB")
"""Signature, version, header size, offset of the points, number of records before them, and point format."""
RECORD_HEADER_BYTES = 54
EXTENDED_RECORDS = struct.Struct("<235xQI")
COMPRESSED_BIT = 0x80
LARGEST_COORDINATE = 2**31 - 1
REFINEMENT = 10
"""Turned points fall between the old steps. On a grid this much finer, turning them back restores them exactly."""
WAVEFORM_DIRECTION = {"x_t": "waveform direction x", "y_t": "waveform direction y", "z_t": "waveform direction z"}


def _check_claims(data: bytes) -> None:
    """laspy and lazrs reserve memory for as many records and chunks as a file announces."""
    if not data.startswith(b"LASF"):
        raise InputError("is not a LAS or LAZ file: it does not start with the word LASF")
    _, major, minor, _, points_start, records, point_format = LAYOUT.unpack_from(data)
    check_complete(len(data), points_start, "bytes before the points")
    check_complete(points_start // RECORD_HEADER_BYTES, records, "records")
    if (major, minor) >= (1, 4):
        start, records = EXTENDED_RECORDS.unpack_from(data)
        for _ in range(records):
            start += RECORD_HEADER_BYTES + 6 + struct.unpack_from("<20xQ", data, start)[0]
            check_complete(len(data), start, "bytes")
    if point_format & COMPRESSED_BIT:
        table = struct.unpack_from("<q", data, points_start)[0]
        table = struct.unpack_from("<q", data, len(data) - 8)[0] if table == -1 else table
        check_complete(len(data), table + 8, "bytes")
        check_complete(len(data), struct.unpack_from("<4xI", data, table)[0], "compressed chunks")


class LasFile:
    def __init__(self, path: Path) -> None:
        import laspy  # Slow to import, and no other format needs it.

        self._path = path
        _check_claims(data := path.read_bytes())
        # The parallel backend's threads would not survive a fork.
        with laspy.open(io.BytesIO(data), laz_backend=laspy.LazBackend.Lazrs) as reader:
            header = reader.header
            if not ((header.scales > 0).all() and np.isfinite([header.scales, header.offsets]).all()):
                raise InputError(f"its header has the unusable scales {header.scales} or offsets {header.offsets}")
            check_counts(header.point_count)
            check_size(header.point_count * header.point_format.size)
            self._is_compressed = header.are_points_compressed
            if not self._is_compressed:
                found = (len(data) - header.offset_to_point_data) // header.point_format.size
                check_complete(found, header.point_count, "points")
            self._las = las = reader.read()
        names = [name for name in las.point_format.dimension_names if plain_name(name) in LABEL_NAMES]
        self.shape = Shape(np.asarray(las.xyz, np.float64), fields={name: np.asarray(las[name]) for name in names})

    def write_moved(self, destination: Path, motion: Motion) -> None:
        with reading(self._path):  # laspy checks some of a header only when it writes it.
            data = self._moved(motion)
        destination.write_bytes(data)

    def _moved(self, motion: Motion) -> bytes:
        import laspy

        header = copy.deepcopy(self._las.header)
        # A cloud-optimised file's index describes where its points were.
        for notes in filter(None, (header.vlrs, header.evlrs)):
            notes[:] = [note for note in notes if note.user_id != "copc"]
        records = self._las.points.array.copy()
        moved = motion.move(self.shape.points)
        if (moved != self.shape.points).any():
            step = header.scales.min() / REFINEMENT
            while np.abs(moved).max() / step > LARGEST_COORDINATE:
                step *= REFINEMENT
            header.scales, header.offsets = np.full(3, step), np.zeros(3)
            records["X"], records["Y"], records["Z"] = np.round(moved / step).T
        las = laspy.LasData(header, laspy.PackedPointRecord(records, header.point_format))

        names = list(header.point_format.dimension_names)
        layout = named_layout([WAVEFORM_DIRECTION.get(name, name) for name in names])._replace(position=())
        for column, update in layout.updates(lambda at: np.column_stack([las[names[one]] for one in at]) * 1.0, motion):
            values = np.array(las[names[column]])
            apply_update(values, update if values.dtype.kind == "f" else update.round())
            las[names[column]] = values
        # Names in the header need not be ASCII, and keep their bytes.
        options = {"laz_backend": laspy.LazBackend.Lazrs, "closefd": False, "encoding_errors": "ignore"}
        with laspy.LasWriter(file := io.BytesIO(), header, self._is_compressed, **options) as writer:
            writer.write_points(las.points)
            if header.evlrs:
                writer.write_evlrs(header.evlrs)
        return file.getvalue()
