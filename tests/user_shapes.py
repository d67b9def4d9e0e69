"""A lopsided chair in every file format, and models for it that need no training."""

import csv
from pathlib import Path

import laspy
import numpy as np
import pypcd4
import torch
import trimesh
from scipy.spatial.transform import Rotation

from vncore.protocols import Correspondence, Orientation

TURN = Rotation.from_rotvec([0.4, -1.9, 1.1]).as_matrix()
MESH_FORMATS = [
    "mesh.ply",
    "ascii_mesh.ply",
    "mesh.obj",
    "mesh.off",
    "mesh.stl",
    "ascii_mesh.stl",
    "mesh.glb",
    "mesh.npz",
]
CLOUD_FORMATS = ["cloud.ply", "ascii.pcd", "binary.pcd", "binary_compressed.pcd"]
CLOUD_FORMATS += ["cloud.xyz", "cloud.pts", "cloud.txt", "cloud.csv", "cloud.npy", "cloud.npz"]
SURVEY_FORMATS = ["cloud.las", "cloud.laz"]
PARTS = {"seat": [(0, 0, 0), (3, 0.2, 1)], "back": [(0, 0.2, 0), (0.2, 2, 1)], "arm": [(0.2, 0.2, 0.8), (1.4, 0.7, 1)]}


def chair_mesh():
    """Twelve triangles and eight vertices for each of `PARTS`, in that order."""
    return trimesh.util.concatenate(
        [
            trimesh.creation.box(bounds=bounds).apply_scale(1 - 0.001 * number)
            for number, bounds in enumerate(PARTS.values())
        ]
    )


def chair_cloud(count, seed=0):
    """Points and the name of each one's part."""
    points, faces = trimesh.sample.sample_surface(chair_mesh(), count, seed=seed)
    return np.asarray(points), np.array(list(PARTS))[faces // 12]


def save(path, points=None):
    """Write the chair's mesh, or `points`, with other libraries than the reader's, in the format the name gives."""
    mesh, is_ascii = chair_mesh(), path.name.startswith("ascii")
    match path.suffix:
        case ".npz" if points is None:
            np.savez(path, vertices=mesh.vertices, faces=mesh.faces)
        case ".ply" if points is None:
            mesh.export(path, encoding="ascii" if is_ascii else "binary")
        case ".stl" if is_ascii:
            mesh.export(path, file_type="stl_ascii")
        case _ if points is None:
            mesh.export(path)
        case ".ply":
            trimesh.PointCloud(points).export(path)
        case ".pcd":
            pypcd4.PointCloud.from_xyz_points(points).save(path, pypcd4.Encoding(path.stem))
        case ".las" | ".laz":
            las = laspy.create()
            las.header.scales = np.full(3, 1e-6)
            las.xyz = points
            las.write(path)
        case ".npy":
            np.save(path, points)
        case ".npz":
            np.savez(path, points=points)
        case suffix:
            header = {".csv": "x,y,z", ".pts": str(len(points))}.get(suffix, "")
            np.savetxt(path, points, delimiter="," if suffix == ".csv" else " ", header=header, comments="")
    return path


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return {name: np.array(cells) for name, *cells in zip(*csv.reader(file), strict=True)}


def degrees_between(first, second):
    return np.degrees(Rotation.from_matrix(np.asarray(first) @ np.asarray(second).T).magnitude())


class SkewAxes(torch.nn.Module):
    """Orients by principal axes and their skew, and matches the nearest point in that frame."""

    def orient(self, points):
        assert points.dtype == torch.float32 and 32 <= points.shape[1] <= 2048
        assert points.mean(1).abs().max() < 1e-5 and abs(points.norm(dim=-1).max() - 1) < 1e-5
        axes = torch.linalg.eigh(points.mT @ points).eigenvectors.mT[:, [2, 1]]
        axes = axes * torch.where(((axes @ points.mT) ** 3).sum(-1, keepdim=True) < 0, -1, 1)
        best = torch.cat([axes, torch.linalg.cross(axes[:, :1], axes[:, 1:])], 1)
        flipped = best * torch.tensor([[-1.0], [1], [-1]])
        return Orientation(torch.stack([best, flipped], 1), torch.tensor([[0.75, 0.25]]))

    def encode(self, points):
        rotation = self.orient(points).rotations[:, 0]
        return {"points": points @ rotation.mT, "rotation": rotation}

    def correspond(self, source, target):
        distances, indices = torch.cdist(target["points"].double(), source["points"].double()).min(-1)
        return Correspondence(indices, torch.exp(-10 * distances).float())
