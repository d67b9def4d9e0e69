# Tables 2, 9 and 10: one model for four categories.
extends: paper/choir
data:
  categories: [airplane, car, chair, table]
reported:
  test/stability/airplane: 0.67
  test/consistency/airplane: 48.72
  test/stability/car: 0.4
  test/consistency/car: 21.77
  test/stability/chair: 0.42
  test/consistency/chair: 25.65
  test/stability/table: 4.8
  test/consistency/table: 103.64
  test/stability_resampled/airplane: 13.53
  test/stability_noisy/airplane: 12.0
  test/stability_resampled/car: 7.69
  test/stability_noisy/car: 5.91
  test/stability_resampled/chair: 7.56
  test/stability_noisy/chair: 5.34
  test/stability_resampled/table: 66.67
  test/stability_noisy/table: 45.3
