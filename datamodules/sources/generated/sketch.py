"""A labelled surface built from tubes and slabs, mirrored about z = 0."""

from collections.abc import Sequence

import numpy as np

type Point = Sequence[float] | np.ndarray

_ANGLES = np.arange(12) * np.pi / 6
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


class Sketch:
    """Only what lies at z >= 0 counts; the other half is its mirror image."""

    def __init__(self) -> None:
        self._triangles: list[np.ndarray] = []
        self._parts: list[int] = []
        self._keypoints: list[tuple[int, Point]] = []

    def loft(self, part: int, rings: Sequence[Sequence[Point]] | np.ndarray) -> None:
        """Add a closed solid through convex polygons of equally many corners."""
        inner = np.asarray(rings, dtype=np.float64)
        caps = np.broadcast_to(inner[[0, -1]].mean(axis=1, keepdims=True), (2, *inner.shape[1:]))
        corners = np.concatenate([caps[:1], inner, caps[1:]])
        turned = np.roll(corners, 1, axis=1)
        for triangle in ((corners[:-1], turned[:-1], corners[1:]), (turned[:-1], turned[1:], corners[1:])):
            self._triangles.append(np.stack(triangle, axis=2).reshape(-1, 3, 3))
            self._parts.append(part)

    def slab(self, part: int, outline: Sequence[Point], extrusion: Point) -> None:
        base = np.asarray(outline)
        self.loft(part, np.stack([base, base + np.asarray(extrusion)]))

    def tube(self, part: int, centers: Sequence[Point], radii: Sequence[float], axis: int) -> None:
        """Add a solid whose sections across the coordinate `axis` are circles."""
        circle = np.insert(_CIRCLE, axis, 0, axis=1)
        self.loft(part, np.asarray(centers)[:, None] + np.asarray(radii)[:, None, None] * circle)

    def mark(self, part: int, *points: Point) -> None:
        """Give the next semantic ids to `points`, and to the mirror image of each that is off the centre plane."""
        for x, y, z in points:
            self._keypoints += [(part, (x, y, side)) for side in ((z, -z) if z else (0,))]

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, dict[int, int]]:
        """Return `count` points spread evenly by area, their parts, and the rows of the keypoints among them."""
        triangles = np.concatenate(self._triangles)
        parts = np.repeat(self._parts, [len(group) for group in self._triangles])
        areas = np.linalg.norm(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]), axis=1)
        # At most half of the surface lies at z < 0, so this leaves enough points with a wide margin.
        faces = rng.choice(len(areas), 2 * count + 256, p=areas / areas.sum())
        points = (rng.dirichlet(np.ones(3), len(faces))[:, None] @ triangles[faces])[:, 0]
        kept = np.flatnonzero(points[:, 2] >= 0)[:count]
        points, parts = points[kept], parts[faces[kept]]
        points[::2, 2] *= -1
        rows = rng.choice(count, len(self._keypoints), replace=False)
        parts[rows], points[rows] = zip(*self._keypoints, strict=True)
        return points, parts, dict(enumerate(rows.tolist()))
