# The shipped matcher `all`: models/rist_all, trained on with other kinds of object.
extends: rist_oriented
init_from: all
model:
  optimization: {algorithm: muon, learning_rate: 0.004, weight_decay: 0.02}
data:
  dataset: mixed
  # ModelNet40's headings are unknown, so only its round kinds are used.
  categories:
    [shapenetpart, everyday, modelnet40:bottle, modelnet40:bowl, modelnet40:lamp, modelnet40:stool, modelnet40:vase]
  mix: {shapenetpart: 6, everyday: 4, modelnet40: 1}
  steps_per_epoch: 1600
  val_shapes: 2
  augmentation: {mirror: true}
alignment: {enabled: false}
transfer:
  val_pairs: 2
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 1
  precision: bf16-mixed
