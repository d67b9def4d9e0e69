# Table 8, PT*-M. PT*-S is choir_point_transformer.
extends: paper/choir_point_transformer
model:
  network:
    init_args: {blocks: 8}
reported:
  test/stability/airplane: 85.34
  test/consistency/airplane: 22.76
  test/stability/car: 80.67
  test/consistency/car: 23.08
  test/stability/chair: 86.12
  test/consistency/chair: 14.85
  test/stability/table: 81.38
  test/consistency/table: 22.2
