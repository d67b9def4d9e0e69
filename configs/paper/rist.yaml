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
