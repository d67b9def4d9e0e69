# Table 7: same-instance pairs.
extends: paper/choir_multi
data:
  same_instance: 1.0
reported:
  test/stability/airplane: 0.04
  test/consistency/airplane: 56.63
  test/stability/car: 0.02
  test/consistency/car: 26.76
  test/stability/chair: 0.03
  test/consistency/chair: 35.87
  test/stability/table: 0.23
  test/consistency/table: 107.1
