# Table 8, PT*-lr-L.
extends: paper/choir_pt_star_lr_s
model:
  network:
    init_args: {blocks: 16}
reported:
  test/stability/airplane: 85.65
  test/consistency/airplane: 36.15
  test/stability/car: 84.71
  test/consistency/car: 24.87
  test/stability/chair: 84.86
  test/consistency/chair: 45.07
  test/stability/table: 84.81
  test/consistency/table: 52.25
