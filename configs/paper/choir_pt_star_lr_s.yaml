# Table 8, PT*-lr-S: Point Transformer* at a hundredth of CHOIR's learning rate.
extends: paper/choir_point_transformer
model:
  optimization: {learning_rate: 0.0001}
reported:
  test/stability/airplane: 85.38
  test/consistency/airplane: 52.63
  test/stability/car: 86.63
  test/consistency/car: 28.17
  test/stability/chair: 87.7
  test/consistency/chair: 33.07
  test/stability/table: 86.45
  test/consistency/table: 35.6
