# Table 8, PT-M.
extends: paper/choir_pt_s
model:
  network:
    init_args: {blocks: 8}
reported:
  test/stability/airplane: 28.25
  test/consistency/airplane: 64.79
  test/stability/car: 19.02
  test/consistency/car: 43.52
  test/stability/chair: 19.16
  test/consistency/chair: 43.52
  test/stability/table: 65.59
  test/consistency/table: 86.31
