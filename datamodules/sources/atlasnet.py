"""AtlasNet's ShapeNet clouds (Groueix et al. 2018), packed as one `<synset>.h5` per category. They have no labels."""

from collections.abc import Iterator
from pathlib import Path

from .base import Source, SourceShape
from .categories import canonical_name, select_categories
from .files import find_folder, missing_data, open_hdf5
from .splits import Split, carve_val


class AtlasNet(Source):
    def __init__(self, root: Path, categories: list[str] | None) -> None:
        self.root = root
        self.files = {canonical_name(path.stem): path for path in sorted(root.glob("[!.]*.h5"))}
        self.categories = select_categories(categories, self.files, root)

    def split_origin(self, split: Split) -> Path:
        return self.root

    def read(self, split: Split) -> Iterator[SourceShape]:
        for category in self.categories:
            path = self.files[category]
            with open_hdf5(path, "an HDF5 file of clouds at pcd/point/<i>") as file:
                clouds = file["pcd/point"]
                names = sorted(clouds, key=int)
                first_test = len(names) * 4 // 5
                for name in carve_val(names[:first_test], names[first_test:])[split]:
                    yield SourceShape(category, name, f"{path}, shape {name}", clouds[name][:])


def open_source(root: Path | None, categories: list[str] | None) -> Source:
    if root is None or not (folder := find_folder(root, "*.h5")):
        advice = "Pack AtlasNet's clouds at pcd/point/<i> in one file per category, or use --data.dataset shapenetpart."
        raise missing_data("AtlasNet data", root, "<synset>.h5 files", advice)
    return AtlasNet(folder, categories)
