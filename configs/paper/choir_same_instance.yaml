# Table 6: same-instance pairs, which need no aligned shapes.
extends: paper/choir
data:
  same_instance: 1.0
reported:
  test/stability/airplane: 0.14
  test/consistency/airplane: 47.08
