# Table 6, "fixed kNN": weighted neighbours take the place of a graph shared between rotations.
extends: paper/choir
model:
  network:
    init_args: {weighted_neighbors: true}
reported:
  test/stability/airplane: 0.02
  test/consistency/airplane: 32.07
