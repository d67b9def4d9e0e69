# Table 8, PT-L.
extends: paper/choir_pt_s
model:
  network:
    init_args: {blocks: 16}
reported:
  test/stability/airplane: 33.42
  test/consistency/airplane: 67.06
  test/stability/car: 21.04
  test/consistency/car: 39.71
  test/stability/chair: 24.43
  test/consistency/chair: 62.01
  test/stability/table: 70.69
  test/consistency/table: 75.91
