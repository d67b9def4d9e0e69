"""Category names, their WordNet synsets and their part counts."""

from collections.abc import Iterable
from itertools import accumulate

from vncore.errors import InputError

SYNSETS = {
    "airplane": "02691156",
    "bag": "02773838",
    "bathtub": "02808440",
    "bed": "02818832",
    "bench": "02828884",
    "bottle": "02876657",
    "cabinet": "02933112",
    "cap": "02954340",
    "car": "02958343",
    "chair": "03001627",
    "display": "03211117",
    "earphone": "03261776",
    "guitar": "03467517",
    "helmet": "03513137",
    "knife": "03624134",
    "lamp": "03636649",
    "laptop": "03642806",
    "loudspeaker": "03691459",
    "motorbike": "03790512",
    "mug": "03797390",
    "pistol": "03948459",
    "rifle": "04090263",
    "rocket": "04099429",
    "skateboard": "04225987",
    "sofa": "04256520",
    "table": "04379243",
    "telephone": "04401088",
    "vessel": "04530566",
}

PART_COUNTS = {
    "airplane": 4,
    "bag": 2,
    "cap": 2,
    "car": 4,
    "chair": 4,
    "earphone": 3,
    "guitar": 3,
    "knife": 2,
    "lamp": 4,
    "laptop": 2,
    "motorbike": 6,
    "mug": 2,
    "pistol": 3,
    "rocket": 3,
    "skateboard": 3,
    "table": 3,
}
"""ShapeNetPart's categories, in the order of its category labels."""

FIRST_PART_IDS = dict(zip(PART_COUNTS, accumulate(PART_COUNTS.values(), initial=0), strict=False))
"""Where each category starts among ShapeNetPart's 50 global part ids."""

_ALIASES = {"motorcycle": "motorbike"} | {synset: name for name, synset in SYNSETS.items()}


def canonical_name(name: str) -> str:
    """Return the one spelling of a category name or synset that every data set and checkpoint uses."""
    name = name.strip().lower()
    return _ALIASES.get(name, name)


def select_categories(requested: list[str] | None, available: Iterable[str], where: object) -> list[str]:
    """Return the canonical names of `requested` in its order, or all of `available` for None."""
    available = list(available)
    names = available if requested is None else list(dict.fromkeys(map(canonical_name, requested)))
    for name in names:
        if name not in available:
            raise InputError(f"Unknown category {name!r} in {where}; available: {', '.join(available) or 'none'}")
    if not names:
        raise InputError(f"No categories to read from {where}")
    return names
