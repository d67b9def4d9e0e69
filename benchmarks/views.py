"""Single views of upright test shapes, by exact hidden-point removal. Training uses another, quicker method."""

import numpy as np
from scipy.spatial import ConvexHull

DISTANCE, ELEVATIONS = 3, (10, 50)
FLIP_RADIUS = 100
"""Katz et al.'s sphere, in distances to the farthest point."""
FLOOR_POINTS, FLOOR_WIDTH = 1024, 1.3


def single_view(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The points of a cloud in the unit ball that a camera sees from three radii away, at any heading."""
    heading, elevation = random.uniform(0, 2 * np.pi), np.radians(random.uniform(*ELEVATIONS))
    camera = np.array([np.cos(elevation) * np.cos(heading), np.sin(elevation), np.cos(elevation) * np.sin(heading)])
    rays = points - DISTANCE * camera
    lengths = np.linalg.norm(rays, axis=1, keepdims=True)
    flipped = rays * (2 * FLIP_RADIUS * lengths.max() / lengths - 1)
    corners = ConvexHull(np.vstack([flipped, np.zeros(3)])).vertices
    return points[corners[corners < len(points)]]


def on_floor(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The cloud on a rectangle of ground that is a little wider than it."""
    low, high = points.min(0), points.max(0)
    ground = (low + high) / 2 + (high - low) * FLOOR_WIDTH * random.uniform(-0.5, 0.5, (FLOOR_POINTS, 3))
    ground[:, 1] = low[1]
    return np.vstack([points, ground])
