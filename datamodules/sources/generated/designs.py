"""Random proportions and styles of four kinds of object. Part numbers are ShapeNetPart's."""

from collections.abc import Callable

import numpy as np

from .sketch import Point, Sketch

KEYPOINT_COUNT = 14
"""The most that any design marks. Optional keypoints are marked last, so the others keep their ids."""


def _rectangle(back: float, front: float, y: float, half_width: float) -> list[Point]:
    return [(back, y, -half_width), (front, y, -half_width), (front, y, half_width), (back, y, half_width)]


def _airfoil(lead: Point, chord: float, thickness: Point) -> list[Point]:
    crest = np.add(lead, (-0.3 * chord, 0, 0))
    return [lead, crest + thickness, (lead[0] - chord, lead[1], lead[2]), crest - thickness]


def airplane(sketch: Sketch, rng: np.random.Generator) -> None:
    body, wing, tail, engine = range(4)
    uniform = rng.uniform
    radius = uniform(0.07, 0.13)
    nose, end = (1, -0.2 * radius, 0), (-1, 0.6 * radius, 0)
    centers = [nose, (uniform(0.85, 0.93), -0.1 * radius, 0), (uniform(0.55, 0.75), 0, 0), (uniform(-0.5, -0.3), 0, 0)]
    sketch.tube(body, [*centers, end], [radius * share for share in (0.05, 0.6, 1, 1, 0.2)], axis=0)

    span, chord = uniform(0.7, 1.15), uniform(0.3, 0.55)
    root = (uniform(0.15, 0.45), radius * uniform(-0.5, 0.5), 0.85 * radius)
    tip = (root[0] - span * uniform(0.1, 0.65), root[1] + span * uniform(0, 0.12), span)
    sketch.loft(wing, [_airfoil(root, chord, (0, 0.02, 0)), _airfoil(tip, chord * uniform(0.2, 0.5), (0, 0.006, 0))])

    fin_chord = uniform(0.25, 0.38)
    fin_root, fin_tip = (fin_chord - 0.98, 0.8 * radius, 0), (uniform(-0.98, -0.85), uniform(0.35, 0.55), 0)
    sketch.loft(tail, [_airfoil(fin_root, fin_chord, (0, 0, 0.015)), _airfoil(fin_tip, 0.13, (0, 0, 0.005))])
    x, y, _ = fin_tip if rng.random() < 0.25 else (-0.75, 0.5 * radius, 0)
    stabilizer_tip = (x - uniform(0.08, 0.2), y + 0.02, uniform(0.25, 0.4))
    sketch.loft(tail, [_airfoil((x, y, 0), 0.2, (0, 0.01, 0)), _airfoil(stabilizer_tip, 0.09, (0, 0.004, 0))])

    sketch.mark(body, nose, end)
    sketch.mark(wing, tip, root, (root[0] - chord, root[1], root[2]))
    sketch.mark(tail, fin_tip, stabilizer_tip)
    size, length = uniform(0.04, 0.065), uniform(0.18, 0.28)
    for index in range(rng.choice([0, 1, 2], p=[0.1, 0.65, 0.25])):
        x, y, z = np.add(root, (uniform(0.22, 0.32) + 0.3 * index) * np.subtract(tip, root))
        intake = (x + 0.6 * length, y - size - 0.01, z)
        sketch.tube(engine, [intake, (x - 0.4 * length, intake[1], z)], [size, 0.7 * size], axis=0)
        if index == 0:
            sketch.mark(engine, intake)


def chair(sketch: Sketch, rng: np.random.Generator) -> None:
    back, seat, leg, arm = range(4)
    uniform = rng.uniform
    depth, width, height, cushion = uniform(0.35, 0.5), uniform(0.35, 0.55), uniform(0.55, 0.9), uniform(0.04, 0.16)
    sketch.slab(seat, _rectangle(-depth, depth, 0, width), (0, -cushion, 0))
    sketch.mark(seat, (depth, 0, width), (-depth, 0, width))

    top = (-depth - uniform(0.02, 0.3), uniform(0.7, 1.2), width * uniform(0.75, 1.05))
    thickness, gap = uniform(0.04, 0.12), rng.choice([0, uniform(0.2, 0.5)])
    x, y, z = np.add((-depth, 0, width), gap * np.subtract(top, (-depth, 0, width)))
    sketch.loft(back, [_rectangle(x, x + thickness, y, z), _rectangle(top[0], top[0] + thickness, top[1], top[2])])
    if gap:
        sketch.tube(back, [(0.04 - depth, 0, width - 0.04), (x + 0.04, y, z - 0.04)], [0.035, 0.035], axis=1)
    sketch.mark(back, top)

    radius, splay = uniform(0.03, 0.06), uniform(0, 0.12)
    for side in (1, -1):
        hip = (side * (depth - radius), -cushion, width - radius)
        foot = (hip[0] + side * splay, -height, hip[2] + 0.5 * splay)
        sketch.tube(leg, [hip, foot], [radius, 0.7 * radius], axis=1)
        sketch.mark(leg, foot)

    if rng.random() < 0.5:
        elbow = uniform(0.25, 0.4)
        hand = (depth * uniform(0.5, 0.9), elbow, width)
        sketch.tube(arm, [(-depth + (top[0] + depth) * elbow / top[1], elbow, width), hand], [0.045, 0.045], axis=0)
        sketch.tube(arm, [(hand[0], 0, width), hand], [0.035, 0.035], axis=1)
        sketch.mark(arm, hand)


def car(sketch: Sketch, rng: np.random.Generator) -> None:
    roof, hood, wheel, body = range(4)
    uniform = rng.uniform
    width, belt, tire = uniform(0.35, 0.45), uniform(0.25, 0.36), uniform(0.13, 0.19)
    nose, cowl, rear = belt * uniform(0.5, 0.75), uniform(0.25, 0.5), uniform(-0.98, -0.7)
    top, roof_width = belt + uniform(0.18, 0.32), width * uniform(0.7, 0.88)
    roof_front, roof_rear = cowl - uniform(0.2, 0.35), rear + uniform(0.05, 0.2)
    profile = [(-1, 0), (1, 0), (1, nose), (cowl, belt), (-1, belt)]
    sketch.slab(body, [(x, y, -width) for x, y in profile], (0, 0, 2 * width))
    sketch.loft(body, [_rectangle(rear, cowl, belt, width), _rectangle(roof_rear, roof_front, top, roof_width)])
    sketch.slab(roof, _rectangle(roof_rear, roof_front, top, roof_width), (0, 0.01, 0))
    sketch.slab(hood, [(1, nose, -width), (1, nose, width), (cowl, belt, width), (cowl, belt, -width)], (0, 0.01, 0))
    sketch.mark(roof, (roof_front, top, roof_width), (roof_rear, top, roof_width))
    sketch.mark(hood, (1, nose, width), (cowl, belt, width))
    sketch.mark(body, (-1, belt, width))
    for axle in (uniform(0.55, 0.72), uniform(-0.65, -0.5)):
        hub = (axle, 0, width + 0.03)
        sketch.tube(wheel, [(axle, 0, width - 0.1), hub], [tire, tire], axis=2)
        sketch.mark(wheel, hub)


def table(sketch: Sketch, rng: np.random.Generator) -> None:
    """A desk, since a plain table has no front: the panel between its rear legs gives it one."""
    top, leg, support = range(3)
    uniform = rng.uniform
    depth, width, height, board = uniform(0.35, 0.6), uniform(0.65, 1), uniform(0.6, 1), uniform(0.03, 0.1)
    sketch.slab(top, _rectangle(-depth, depth, 0, width), (0, -board, 0))
    sketch.mark(top, (depth, 0, width), (-depth, 0, width))

    radius, inset, splay = uniform(0.03, 0.07), uniform(0.07, 0.16), uniform(0, 0.1)
    x, z = depth - inset, width - inset
    for side in (1, -1):
        foot = (side * x, -height, z + splay)
        sketch.tube(leg, [(side * x, -board, z), foot], [radius, 0.7 * radius], axis=1)
        sketch.mark(leg, foot)
    if rng.random() < 0.5:
        sketch.tube(leg, [(side * x, -0.75 * height, z + 0.75 * splay) for side in (1, -1)], [0.025, 0.025], axis=0)

    drop = height * uniform(0.3, 0.6)
    sketch.slab(support, _rectangle(-x - 0.015, -x + 0.015, -board, z), (0, board - drop, 0))
    sketch.mark(support, (-x, -drop, z))


DESIGNS: dict[str, Callable[[Sketch, np.random.Generator], None]] = {
    "airplane": airplane,
    "car": car,
    "chair": chair,
    "table": table,
}
