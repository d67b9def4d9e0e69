# Table 7: same-instance pairs and "fixed kNN".
extends: paper/choir_multi_same_instance
model:
  network:
    init_args: {weighted_neighbors: true}
reported:
  test/stability/airplane: 0.02
  test/consistency/airplane: 56.63
  test/stability/car: 0.02
  test/consistency/car: 26.76
  test/stability/chair: 0.02
  test/consistency/chair: 35.87
  test/stability/table: 0.02
  test/consistency/table: 107.1
