# Table 6: same-instance pairs and "fixed kNN".
extends: paper/choir_same_instance
model:
  network:
    init_args: {weighted_neighbors: true}
reported:
  test/stability/airplane: 0.03
  test/consistency/airplane: 47.08
