# The first stage of every shipped matcher: the nine categories.
extends: rist_oriented
data:
  categories: [airplane, cap, car, chair, guitar, laptop, motorbike, mug, table]
  steps_per_epoch: 1000
  val_shapes: 30
  favor_rare: 1.0
  augmentation: {mirror: true}
alignment: {enabled: false}
transfer:
  val_pairs: 60
trainer:
  max_epochs: 7
  check_val_every_n_epoch: 7
  precision: bf16-mixed
