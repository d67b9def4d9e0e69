# Table 8, PT*-lr-M.
extends: paper/choir_pt_star_lr_s
model:
  network:
    init_args: {blocks: 8}
reported:
  test/stability/airplane: 11.25
  test/consistency/airplane: 62.64
  test/stability/car: 7.69
  test/consistency/car: 32.73
  test/stability/chair: 8.34
  test/consistency/chair: 40.49
  test/stability/table: 42.19
  test/consistency/table: 83.29
