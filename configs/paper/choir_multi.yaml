# Table 2: one model for four categories.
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
