"""ShapeNetPart, ModelNet40 and the everyday shapes together. A category is named `SOURCE:KIND`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..shape_set import SOURCE_SEPARATOR, ShapeSet, joined
from . import everyday, modelnet40, shapenetpart
from .base import Source, SourceShape
from .categories import select_categories
from .files import missing_data
from .splits import Split

_OPENERS = {
    "shapenetpart": shapenetpart.open_source,
    "modelnet40": modelnet40.open_source,
    "everyday": everyday.open_source,
}
_CONFLICTING = ("modelnet40:guitar",)
"""Left out unless named: ModelNet40's guitars lie flat, where the other two sets' stand."""


class Mixed(Source):
    def __init__(self, root: Path, categories: list[str] | None) -> None:
        self.root = root
        sources = [name for name in _OPENERS if (root / name).exists()]
        available = [
            _full_name(name, kind) for name in sources for kind in _OPENERS[name](root / name, None).categories
        ]
        usual = [name for name in available if name not in _CONFLICTING]
        # A source's name stands for all its kinds.
        requested = [
            full
            for name in categories or _OPENERS
            for full in [full for full in usual if full.startswith(_full_name(name.lower(), ""))] or [name]
        ]
        if absent := [name for name in requested if name in _OPENERS]:
            raise missing_data("mixed data", root, f"{absent[0]}/", "Or choose the others with --data.categories.")
        self.categories = select_categories(requested, available, root)
        self.sources: dict[str, Source] = {}
        for name in sources:
            prefix = _full_name(name, "")
            if kinds := [full.removeprefix(prefix) for full in self.categories if full.startswith(prefix)]:
                self.sources[name] = _OPENERS[name](root / name, kinds)

    def prepare(self) -> None:
        for source in self.sources.values():
            source.prepare()

    def split_origin(self, split: Split) -> Path:
        return self.root

    def read(self, split: Split) -> Iterator[SourceShape]:
        raise TypeError("each source of the mix loads its own shapes")

    def load(self, split: Split) -> ShapeSet:
        present = {
            name: source
            for name, source in self.sources.items()
            if len(self.sources) == 1 or not isinstance(source, everyday.Everyday) or source.kinds_in(split)
        }
        return joined([_prefixed(name, source.load(split)) for name, source in present.items()], self.categories)


def _full_name(source: str, kind: str) -> str:
    return f"{source}{SOURCE_SEPARATOR}{kind}"


def _prefixed(source: str, shapes: ShapeSet) -> ShapeSet:
    return replace(
        shapes,
        ids=[_full_name(source, name) for name in shapes.ids],
        category_names=[_full_name(source, name) for name in shapes.category_names],
        headless=frozenset(_full_name(source, name) for name in shapes.headless),
    )


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    if root is None:
        raise missing_data("mixed data", root, "/, ".join(_OPENERS) + "/", "docs/data.md has their layouts.")
    return Mixed(root, categories)
