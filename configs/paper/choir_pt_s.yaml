# Table 8, PT-S: a plain Point Transformer, at a hundredth of CHOIR's learning rate.
extends: paper/choir_multi
model:
  network:
    class_path: PlainPointTransformer
  optimization: {learning_rate: 0.0001}
reported:
  test/stability/airplane: 40.27
  test/consistency/airplane: 58.83
  test/stability/car: 27.23
  test/consistency/car: 42.69
  test/stability/chair: 50.96
  test/consistency/chair: 66.97
  test/stability/table: 76.61
  test/consistency/table: 75.42
