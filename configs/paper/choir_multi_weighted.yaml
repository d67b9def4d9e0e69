# Table 7, "fixed kNN": weighted neighbours take the place of a graph shared between rotations.
extends: paper/choir_multi
model:
  network:
    init_args: {weighted_neighbors: true}
reported:
  test/stability/airplane: 0.02
  test/consistency/airplane: 48.72
  test/stability/car: 0.02
  test/consistency/car: 21.77
  test/stability/chair: 0.02
  test/consistency/chair: 25.65
  test/stability/table: 0.03
  test/consistency/table: 103.64
