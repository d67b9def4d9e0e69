"""Whether the labels of several shapes can be meant as the same parts."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np

from vncore.errors import InputError
from vncore.io.numerals import as_number

UNLABELLED = {"-1", "nan", "None", ""}
LABELS_SHOWN = 4
LONGEST_CODE = 2
"""In labels as short as `a` and `A`, or `Co` and `CO`, the case may be meant."""


def check_vocabularies(labels: Mapping[str, np.ndarray]) -> None:
    """Refuse sources, given by name, whose labels do not meet or differ only in spelling."""
    used = {name: set(map(_text, set(values.tolist()))) - UNLABELLED for name, values in labels.items()}
    check_spellings(used)
    # A source may lack some parts, so it is enough that a chain of shared labels joins all of them.
    pending = {name: vocabulary for name, vocabulary in used.items() if vocabulary}
    first = next(iter(pending), "")
    known = set(pending.get(first, ()))
    while joined := [name for name, vocabulary in pending.items() if vocabulary & known]:
        known.update(*map(pending.pop, joined))
    for name, vocabulary in pending.items():
        theirs, ours = (", ".join(sorted(names)[:LABELS_SHOWN]) for names in (vocabulary, used[first]))
        raise InputError(f"the labels of {name} ({theirs}) and of {first} ({ours}) have none in common")


def check_spellings(labels: Mapping[str, Iterable[str]]) -> None:
    """Refuse `Seat` in one file beside `seat` in another, or `left_leg` beside `left leg`."""
    spellings: dict[str, dict[str, str]] = {}
    vocabularies = {name: set(vocabulary) for name, vocabulary in labels.items()}
    for name, vocabulary in vocabularies.items():
        for label in sorted(vocabulary):
            spellings.setdefault(_plain(label), {}).setdefault(label, name)
    for name, vocabulary in vocabularies.items():
        for label in sorted(vocabulary):
            for spelling, other in spellings[_plain(label)].items():
                if spelling not in vocabulary:
                    raise InputError(f"{name} has the label {label!r} and {other} has {spelling!r}; spell them alike")


def usual_spellings(names: list[str], counts: np.ndarray) -> list[str]:
    """Each of one file's names as that file mostly spells it, so that a stray `Seat` or `seat.` is no new part."""
    usual = {_plain(names[place]): names[place] for place in np.argsort(counts, kind="stable")}
    return [usual[_plain(name)] for name in names]


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, float | bool) and float(value).is_integer() else value)


def _plain(label: str) -> str:
    if len(label) <= LONGEST_CODE or as_number(label) is not None:
        return label
    return re.sub(r"(?<=\w)[-_\s]+(?=\w)", " ", unicodedata.normalize("NFKC", label)).rstrip(".").casefold()
