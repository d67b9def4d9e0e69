# RIST behind a trained orienter, as the shipped models use it. Shapes that are not aligned are aligned first, in that
# orienter's frame. rist_pair trains the orienter too.
model:
  network:
    class_path: OrientedRist
    init_args: {orienter: all}
  loss: CanonicalLoss
  optimization: {learning_rate: 0.003, weight_decay: 0.01, warmup: 0.03}
alignment: {enabled: true}
data:
  batch_size: 16
  num_points: 1024
  group_size: 4
  partners: 2
  balance: 0.5
  steps_per_epoch: 500
  augmentation:
    stretch: 0.1
    damaged: 0.12
    noise: 0.025
    patch: 0.1
    cut: 0.25
    uneven_density: 1.0
    vary_strength: true
transfer:
  test_pairs: 2000
trainer:
  max_epochs: 4
  check_val_every_n_epoch: 4
  gradient_clip_val: 1.0
  log_every_n_steps: 50
