# The first stage of the shipped orienters. bfloat16 needs a GPU or a CPU with AVX512-BF16 to be fast.
extends: choir_scored
model:
  optimization: {learning_rate: 0.004, weight_decay: 0.05, warmup: 0.02}
data:
  categories: [airplane, cap, car, chair, guitar, laptop, motorbike, mug, table]
  balance: 0.35
  steps_per_epoch: 1000
  eval_batch_size: 32
  augmentation: {stretch: 0.06, mirror: true}
trainer:
  max_epochs: 30
  check_val_every_n_epoch: 15
  precision: bf16-mixed
