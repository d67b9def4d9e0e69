# A small network of the paper's design, for two CPU cores. Shapes that are not aligned are aligned first.
model:
  network:
    class_path: Choir
    init_args:
      channels: [16, 24, 32]
      neighbors: 8
      width: 48
      blocks: 1
      attention_neighbors: 8
      support_points: 192
      moments: true
  loss: AxesLoss
  optimization: {algorithm: muon, learning_rate: 0.012, weight_decay: 0.02, warmup: 0.01}
# This network gives no probability by which to overrule a pose.
alignment: {enabled: true, realign: false}
monitor: val/loss
data:
  categories: [airplane]
  batch_size: 16
  num_points: 192
  group_size: 2
  favor_rare: 0.5
  steps_per_epoch: 250
  val_shapes: 200
  augmentation: {stretch: 0.08, warp: 0.06}
orientation:
  val_stability_shapes: 4
trainer:
  max_epochs: 16
  check_val_every_n_epoch: 8
  gradient_clip_val: 2.0
  log_every_n_steps: 50
