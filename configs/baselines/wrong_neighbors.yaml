# Table 5 of the CHOIR paper, for `choir test`. The count needs no network, so PCA stands in for one.
extends: baselines/pca
data:
  categories: [airplane, car, chair, table]
  rotate_test: false
orientation: {test_stability_shapes: 1, robustness: false}
trainer:
  callbacks:
    - class_path: vncore.callbacks.neighbors.NeighborScorer
reported:
  test/wrong_edges_float32/airplane: 17.4
  test/wrong_edges_float64/airplane: 15.7
  test/wrong_edges_float32/car: 9.6
  test/wrong_edges_float64/car: 7.8
  test/wrong_edges_float32/chair: 27.9
  test/wrong_edges_float64/chair: 25.8
  test/wrong_edges_float32/table: 62.3
  test/wrong_edges_float64/table: 58.2
