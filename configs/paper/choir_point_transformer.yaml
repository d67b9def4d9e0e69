# Table 2: Point Transformer*, which is not equivariant.
extends: paper/choir_multi
model:
  network:
    init_args: {residual: variant}
reported:
  test/stability/airplane: 86.12
  test/consistency/airplane: 16.0
  test/stability/car: 85.89
  test/consistency/car: 21.19
  test/stability/chair: 85.44
  test/consistency/chair: 13.07
  test/stability/table: 87.13
  test/consistency/table: 18.36
