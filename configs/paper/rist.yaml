# The paper's values (section 4), trained without rotations. docs/papers.md lists the sizes that it leaves out.
model:
  network: Rist
  loss:
    class_path: ReconstructionLoss
    init_args: {mse: 1000, emd: 1, cross_chamfer: 10}
  optimization: {algorithm: adam, learning_rate: 0.001, schedule: constant}
data:
  categories: [airplane]
  batch_size: 16
  num_points: 2048
  rotate_train: false
trainer:
  max_epochs: 900
  check_val_every_n_epoch: 10
reported:
  test/iou/airplane: 52.1
  test/iou/cap: 54.5
  test/iou/chair: 58.3
  test/iou/guitar: 74.1
  test/iou/laptop: 56.5
  test/iou/motorbike: 48.6
  test/iou/mug: 75.0
  test/iou/table: 41.3
