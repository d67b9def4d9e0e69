"""PCL's PCD, in its three encodings."""

import io
import re
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from vncore.errors import InputError
from vncore.io.columns import move_records, record_fields, record_points
from vncore.io.formats.lines import text_format
from vncore.io.limits import check_complete, check_counts, check_size
from vncore.io.shape import Motion, Shape


class PcdFile:
    def __init__(self, path: Path) -> None:
        import pypcd4  # Slow to import, and no other format needs it.

        data = path.read_bytes()
        if not (last_line := re.search(rb"^\s*DATA .*\n", data, re.MULTILINE)):
            raise InputError("is not a PCD file, or is cut short: its header has no DATA line")
        header = data[: last_line.end()].decode("utf-8-sig", errors="replace")
        metadata = pypcd4.MetaData.parse_header([line.strip() for line in header.splitlines()])
        check_counts(metadata.points)
        check_size(metadata.points * metadata.build_dtype().itemsize)
        body = data[last_line.end() :]
        if metadata.data == pypcd4.Encoding.ASCII:
            # pypcd4 would reject runs of spaces, and round survey coordinates to their declared float32.
            dtype = metadata.build_dtype()
            types = [(name, "f8" if name in ("x", "y", "z") else dtype[name]) for name in dtype.names or ()]
            records = np.loadtxt(io.BytesIO(body), types, ndmin=1) if body.strip() else np.empty(0, types)
        else:
            if metadata.data == pypcd4.Encoding.BINARY:
                check_complete(len(body) // metadata.build_dtype().itemsize, metadata.points, "points")
            else:
                check_complete(len(body) - 8, int.from_bytes(body[:4], "little"), "compressed bytes")
                check_size(int.from_bytes(body[4:8], "little"))
            records = pypcd4.PointCloud.from_path(path).pc_data
        check_complete(len(records), metadata.points, "points")
        self._cloud = pypcd4.PointCloud(metadata, records)
        self.shape = Shape(record_points(records), fields=record_fields(records))

    def write_moved(self, destination: Path, motion: Motion) -> None:
        metadata, records = self._cloud.metadata, move_records(self._cloud.pc_data, motion)
        types, sizes = list(metadata.type), list(metadata.size)
        for column, name in enumerate(metadata.fields):
            if name in ("x", "y", "z") and types[column] != "F":
                types[column], sizes[column] = "F", 4
        origin, (w, *xyz) = metadata.viewpoint[:3], metadata.viewpoint[3:]
        sensor = Rotation.from_quat([*xyz, w]) if w or any(xyz) else Rotation.identity()
        *xyz, w = (Rotation.from_matrix(motion.rotation) * sensor).as_quat().tolist()
        viewpoint = (*motion.move(np.array(origin)).tolist(), w, *xyz)
        metadata = metadata.derive(type=tuple(types), size=tuple(sizes), viewpoint=viewpoint)
        if metadata.data.value == "ascii":  # pypcd4's fixed ten decimals would erase colours packed into floats.
            declared = metadata.build_dtype()
            formats = [text_format(declared[name]) for name in declared.names or ()]
            np.savetxt(destination, records, formats, header=metadata.compose_header().rstrip(), comments="")
        else:
            type(self._cloud)(metadata, records).save(destination, metadata.data)
