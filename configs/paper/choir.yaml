# The paper's values (section 5.1, table 1). docs/papers.md lists the sizes that it leaves out.
model:
  network:
    class_path: Choir
    init_args: {weighted_neighbors: false}
  loss: PairLoss
  optimization: {algorithm: adam, learning_rate: 0.01, weight_decay: 0.0001, schedule: cosine}
data:
  categories: [airplane]
  batch_size: 512
  num_points: 1024
  group_size: 2
  rotate_train: true
  augmentation: {patch: 0.05, noise: 0.025}
orientation:
  val_stability_shapes: null
trainer:
  max_epochs: 3000
  check_val_every_n_epoch: 10
reported:
  test/stability/airplane: 0.67
  test/consistency/airplane: 32.07
  test/stability/car: 0.24
  test/consistency/car: 13.52
  test/stability/chair: 0.33
  test/consistency/chair: 18.91
  test/stability/table: 0.85
  test/consistency/table: 101.23
