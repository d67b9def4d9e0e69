# Tables 2, 9 and 10, and PT*-S of table 8: Point Transformer*, which is not equivariant.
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
  test/stability_resampled/airplane: 86.38
  test/stability_noisy/airplane: 86.88
  test/stability_resampled/car: 86.08
  test/stability_noisy/car: 86.09
  test/stability_resampled/chair: 85.72
  test/stability_noisy/chair: 85.73
  test/stability_resampled/table: 87.56
  test/stability_noisy/table: 87.34
