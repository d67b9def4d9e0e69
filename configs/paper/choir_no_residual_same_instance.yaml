# Table 4: the hypothesis alone, trained on same-instance pairs.
extends: paper/choir_no_residual
data:
  same_instance: 1.0
reported:
  test/stability/airplane: 0.49
  test/consistency/airplane: 61.06
