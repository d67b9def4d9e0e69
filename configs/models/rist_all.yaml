# The shipped matcher for all nine categories.
extends: rist_oriented
data:
  categories: [airplane, cap, car, chair, guitar, laptop, motorbike, mug, table]
  steps_per_epoch: 1000
  val_shapes: 30
  augmentation: {mirror: true}
transfer:
  val_pairs: 60
trainer:
  max_epochs: 8
  check_val_every_n_epoch: 8
  precision: bf16-mixed
