# The first stage of the shipped specialists. bfloat16 needs a GPU or a CPU with AVX512-BF16 to be fast.
model:
  network: ScoredChoir
  loss: ScoredLoss
  optimization: {learning_rate: 0.004, weight_decay: 0.05, warmup: 0.02}
data:
  categories: [airplane, cap, car, chair, guitar, laptop, motorbike, mug, table]
  batch_size: 48
  num_points: 1024
  group_size: 1
  balance: 0.35
  steps_per_epoch: 1000
  eval_batch_size: 32
  augmentation:
    stretch: 0.06
    mirror: true
    damaged: 0.2
    noise: 0.025
    patch: 0.2
    cut: 0.3
    uneven_density: 1.5
    vary_strength: true
trainer:
  max_epochs: 30
  check_val_every_n_epoch: 15
  gradient_clip_val: 2.0
  log_every_n_steps: 50
  precision: bf16-mixed
