"""ModelNet40, the everyday shapes, and their mix with ShapeNetPart, as tiny files in the real layouts."""

import h5py
import numpy as np

from tests.tiny_data import tiny_shape, write_shapenetpart_hdf5

MODELNET_KINDS = ["airplane", "chair", "guitar"]
EVERYDAY_KINDS = ["aeroplane", "bench", "kettle", "toaster"]


def write_modelnet40(root, train=4, test=2):
    root.mkdir(parents=True, exist_ok=True)
    (root / "shape_names.txt").write_text("\n".join(MODELNET_KINDS) + "\n")
    for split, count in (("train", train), ("test", test)):
        labels = np.tile(np.arange(len(MODELNET_KINDS), dtype=np.uint8), count)
        with h5py.File(root / f"ply_data_{split}0.h5", "w") as file:
            file["data"] = [tiny_shape("chair", f"{split}{row}", 256).points for row in range(len(labels))]
            file["label"] = labels[:, None]
        (root / f"{split}_files.txt").write_text(f"data/modelnet40_ply_hdf5_2048/ply_data_{split}0.h5\n")
    return root


def write_everyday(root):
    for kind in EVERYDAY_KINDS:
        (root / kind).mkdir(parents=True)
        for number in range(2):
            np.save(root / kind / f"{number}.npy", tiny_shape("car", f"{kind}{number}", 256).points.astype(np.float16))
    return root


def write_mixed(root):
    write_shapenetpart_hdf5(root / "shapenetpart", ["airplane", "chair"])
    write_modelnet40(root / "modelnet40")
    write_everyday(root / "everyday")
    return root
