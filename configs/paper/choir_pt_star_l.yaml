# Table 8, PT*-L.
extends: paper/choir_point_transformer
model:
  network:
    init_args: {blocks: 16}
reported:
  test/stability/airplane: 88.43
  test/consistency/airplane: 35.61
  test/stability/car: 86.38
  test/consistency/car: 12.05
  test/stability/chair: 86.89
  test/consistency/chair: 20.62
  test/stability/table: 86.6
  test/consistency/table: 26.13
