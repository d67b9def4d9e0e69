"""What the names of columns or fields say: which hold positions, which hold directions, and how each is moved."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vncore.errors import InputError
from vncore.io.directions import are_directions
from vncore.io.shape import Motion, apply_update, as_update, type_for
from vncore.io.splats import turn_harmonics, turn_quaternions

Columns = tuple[int, ...]

# A stem is what remains of a plain name without its axis: "normal" for "Normal X" and for "Normals:0".
POSITION_STEMS = ("", "pos", "position", "point", "points", "p", "coord", "coords", "coordinate", "vertex", "xyz")
SENSOR_STEMS = ("vp", "viewp", "viewpoint", "camera", "sensor", "scanner")
DIRECTION_STEM = re.compile(
    r"[nv]|nor|norm|nrm|dir|vel|[xyz]axis"
    r"|.*(normal|tangent|direction|velocity|velocitie|acceleration|force|displacement|flow|gradient|curvature)s?"
    r"(vector)?"
)
QUATERNION_STEMS = ("q", "quat", "quaternion", "rot", "rotation", "orientation")
SURVEY_NAMES = (
    ("x", "easting", "east", "e"),
    ("y", "northing", "north", "n"),
    ("z", "elevation", "elev", "height", "altitude", "alt", "level", "up", "h", "u", "depth"),
)
ANGLE_NAMES = (("lon", "long", "lng", "longitude"), ("lat", "latitude"))
LABEL_NAMES = ("label", "labels", "part", "parts", "partid", "partname", "class", "classification", "segment", "seg")
ROW_NAMES = ("row", "index", "idx", "vertex", "point", "pointindex", "vertexindex", "rowindex", "rownumber")
ID_NAMES = ("id", "pointid", "vertexid", "pointnumber", "pointname", "no", "nr", "number")
OTHER_NAME = re.compile(r"[rgbt]|(diffuse)?(red|green|blue)|colou?r.*|rgb.*|alpha|intensity|.*time(stamp)?|frame")
"""Columns that are known to hold neither positions nor directions."""
LENGTH_UNITS = {
    "nm": "nm",
    "um": "um|\N{MICRO SIGN}m|\N{GREEK SMALL LETTER MU}m|microns?",
    "mm": "mm|millimet(?:er|re)s?",
    "cm": "cm|centimet(?:er|re)s?",
    "m": "m|met(?:er|re)s?",
    "km": "km|kilomet(?:er|re)s?",
    "in": "in|inch|inches",
    "ft": "ft|foot|feet",
}
_UNIT = "|".join([*LENGTH_UNITS.values(), r"(?<=[xyz][\W_])px", "pixels?", "deg", "degrees?", "s", "ms"])
_UNITS_AT_END = re.compile(rf"(?<=[^\W_])(?:[\W_]+(?:{_UNIT}))+[\W_]*$")
ASK_FOR_COLUMNS = "add a header row that names the columns, or pass --columns, such as --columns id,x,y,z"


class Layout(NamedTuple):
    """The columns that a rigid motion changes."""

    position: Columns = ()
    directions: tuple[Columns, ...] = ()
    sensors: tuple[Columns, ...] = ()
    """Further positions, from which the points were seen."""
    quaternions: tuple[Columns, ...] = ()
    """Each as w, x, y, z."""
    harmonics: Columns = ()
    others: tuple[Columns, ...] = ()
    """Triples such as `tx`, `ty` and `tz`, which turn only if they hold unit vectors."""

    @property
    def columns(self) -> set[int]:
        return set(self.position).union(self.harmonics, *self.directions, *self.sensors, *self.quaternions)

    def updates(self, read: Callable[[Columns], np.ndarray], motion: Motion) -> Iterator[tuple[int, np.ndarray]]:
        """Each column with its update. `read` gives `(N, len(columns))` float64."""
        others = [columns for columns in self.others if are_directions(read(columns))]
        for groups, change in (
            ((self.position, *self.sensors), motion.move),
            ((*self.directions, *others), motion.turn),
            (self.quaternions, lambda values: turn_quaternions(values, motion.rotation)),
            ((self.harmonics,), lambda values: turn_harmonics(values, motion.rotation)),
        ):
            for columns in filter(None, groups):
                values = read(columns)
                yield from zip(columns, as_update(values, change(values)).T, strict=True)


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`"//X [m]"` and `"x_mm"` give `"x"`. CloudCompare's prefix for its own fields goes too."""
    name = re.sub(r"(?<=.)[(\[{].*", "", name.lower(), flags=re.DOTALL)
    return re.sub(r"^scalar_|[\W_]", "", _UNITS_AT_END.sub("", name))


def length_unit(text: str) -> str | None:
    """The unit that a heading ends with."""
    last = re.findall(r"[^\W_]+", text.lower())[-1:]
    return next((unit for unit, names in LENGTH_UNITS.items() if last and re.fullmatch(names, last[0])), None)


def find_name(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The column of the first of `wanted` that is among `names`."""
    plain = [plain_name(name) for name in names]
    return next((plain.index(name) for name in wanted if name in plain), None)


def holds_no_geometry(name: str) -> bool:
    return plain_name(name) in LABEL_NAMES + ROW_NAMES + ID_NAMES or bool(OTHER_NAME.fullmatch(plain_name(name)))


def _groups(plain: list[str], axes: str) -> dict[str, Columns]:
    """By stem, the columns whose names differ only in starting or ending with each of `axes`."""
    columns = {name: column for column, name in reversed(list(enumerate(plain)))}
    groups: dict[str, Columns] = {}
    for name in plain:
        for stem, spelling in ((name[:-1], "{stem}{axis}"), (name[1:], "{axis}{stem}")):
            names = [spelling.format(stem=stem, axis=axis) for axis in axes]
            if name == names[0] and all(other in columns for other in names):
                groups.setdefault(stem, tuple(columns[other] for other in names))
    return groups


def named_layout(names: Sequence[str]) -> Layout:
    return _named_layout(tuple(names))


@lru_cache(maxsize=256)
def _named_layout(names: tuple[str, ...]) -> Layout:
    plain = [plain_name(name) for name in names]
    lettered = _groups(plain, "xyz")
    vectors = {stem: columns for stem, columns in _groups(plain, "012").items() if len(stem) > 1} | lettered
    quaternions = [columns for stem, columns in _groups(plain, "wxyz").items() if stem in QUATERNION_STEMS]
    if "scale0" in plain and (splat := _groups(plain, "0123").get("rot")):
        quaternions.append(splat)
    directions = {stem: columns for stem, columns in vectors.items() if DIRECTION_STEM.fullmatch(stem)}
    harmonics = sorted((int(name[5:]), column) for column, name in enumerate(plain) if re.fullmatch(r"frest\d+", name))

    survey = tuple(column for wanted in SURVEY_NAMES if (column := find_name(names, wanted)) is not None)
    unknown = [
        columns for stem, columns in lettered.items() if stem not in (*directions, *QUATERNION_STEMS, *SENSOR_STEMS)
    ]
    position = next((vectors[stem] for stem in POSITION_STEMS if stem in vectors), survey if len(survey) == 3 else ())
    if not position and len(unknown) == 1 and not (set(plain) & {"x", "y", "z"}):
        position = unknown[0]
    layout = Layout(
        position,
        tuple(directions.values()),
        tuple(vectors[stem] for stem in SENSOR_STEMS if stem in vectors),
        tuple(quaternions),
        tuple(column for _, column in harmonics),
    )
    return layout._replace(others=tuple(columns for columns in unknown if layout.columns.isdisjoint(columns)))


def missing_position(names: Sequence[str]) -> str | None:
    """Why `names`, which speak of coordinates, do not give a position. None if they give one or do not speak of any."""
    plain = [plain_name(name) for name in names]
    if named_layout(names).position:
        return None
    if all(find_name(names, wanted) is not None for wanted in ANGLE_NAMES):
        return "holds longitude and latitude in degrees; project the coordinates to metres first, for instance to UTM"
    if "packedposition" in plain:
        return "holds compressed Gaussian splats; export them as an uncompressed PLY file"
    if len(triples := [columns for stem, columns in _groups(plain, "xyz").items()]) > 1:
        first, second = (",".join(names[column] for column in columns) for columns in triples[:2])
        return f"could have its coordinates in {first} or in {second}; name them x, y and z, or pass --columns {first}"
    absent = [wanted[0] for wanted in SURVEY_NAMES if find_name(names, wanted[:2]) is None]
    return f"has only two coordinates: no column is named {absent[0]}" if len(absent) == 1 else None


def given_names(columns: Sequence[str], header: Sequence[str], width: int) -> tuple[list[str], set[int]]:
    """Each column's name once `--columns` is applied, and the columns that it spoke of.

    Names that the header has are looked up there. Otherwise they describe the columns from the left.
    """
    given = [name.strip() for name in columns]
    layout, names = named_layout(given), [*header, *[""] * (width - len(header))]
    found = [names.index(name) if name in header else find_name(header, [plain_name(name)]) for name in given]
    if not layout.position:
        if len(given) not in (3, 6) or None in found or len(set(found)) < len(found):
            raise InputError(f"--columns {','.join(given)} names neither x, y and z nor three of the file's headings")
        given = ["x", "y", "z", "nx", "ny", "nz"][: len(given)]
    elif any(found[place] is None for place in layout.columns):
        if max(layout.columns) >= width:
            raise InputError(f"has {width} columns, too few for --columns {','.join(given)}")
        found = list(range(min(len(given), width)))
    placed = {column: name for column, name in zip(found, given, strict=False) if column is not None}
    rivals = named_layout(names).position
    return [placed.get(column, "" if column in rivals else name) for column, name in enumerate(names)], set(placed)


def field_position(names: Sequence[str]) -> Columns:
    if not (position := named_layout(names).position):
        raise InputError(missing_position(names) or "has no x, y and z fields")
    return position


def read_records(records: np.ndarray, columns: Columns) -> np.ndarray:
    names = records.dtype.names or ()
    return np.stack([records[names[column]] for column in columns], axis=-1, dtype=np.float64)


def move_records(records: np.ndarray, motion: Motion) -> np.ndarray:
    """A moved copy of a structured array."""
    names = records.dtype.names or ()
    changes = named_layout(names).updates(lambda columns: read_records(records.ravel(), columns), motion)
    updates = {names[column]: update.reshape(records.shape) for column, update in changes}
    types = {name: type_for(records.dtype[name], update) for name, update in updates.items()}
    if all(dtype == records.dtype[name] for name, dtype in types.items()):
        moved = np.frombuffer(bytearray(records.tobytes()), records.dtype).reshape(records.shape)  # With its padding.
    else:
        moved = records.astype([(name, types.get(name, records.dtype[name])) for name in names])
    for name, update in updates.items():
        apply_update(moved[name], update)
    return moved
