# Table 4: the hypothesis alone.
extends: paper/choir
model:
  network:
    init_args: {residual: none}
reported:
  test/stability/airplane: 0.68
  test/consistency/airplane: 36.25
