# A small network of the paper's design, which trains in minutes on two CPU cores.
model:
  network:
    class_path: Choir
    init_args:
      channels: [16, 24, 32]
      neighbors: 12
      width: 32
      blocks: 2
      attention_neighbors: 8
      support_points: 192
      moments: true
  loss: PairLoss
  optimization: {learning_rate: 0.005, weight_decay: 0.0001, warmup: 0.03}
data:
  categories: [airplane]
  batch_size: 16
  num_points: 192
  group_size: 8
  partners: 7
  steps_per_epoch: 250
  val_shapes: 200
trainer:
  max_epochs: 6
  check_val_every_n_epoch: 3
  gradient_clip_val: 2.0
  log_every_n_steps: 50
