# The scored orienter, for shapes in any pose: they are aligned first, unless they already are.
model:
  network: ScoredChoir
  loss: ScoredLoss
  optimization: {learning_rate: 0.003, weight_decay: 0.05, warmup: 0.03}
alignment: {enabled: true}
monitor: val/loss
data:
  batch_size: 48
  num_points: 1024
  group_size: 1
  balance: 0.5
  steps_per_epoch: 500
  augmentation:
    stretch: 0.08
    damaged: 0.2
    noise: 0.025
    patch: 0.2
    cut: 0.3
    uneven_density: 1.5
    vary_strength: true
trainer:
  max_epochs: 8
  check_val_every_n_epoch: 4
  gradient_clip_val: 2.0
  log_every_n_steps: 50
