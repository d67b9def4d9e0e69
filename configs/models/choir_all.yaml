# One scored orienter for all nine categories. It ships as `nine`, and the specialists start from it.
# Give --init_from the checkpoint of models/choir_base.
extends: models/choir_base
model:
  optimization: {learning_rate: 0.002}
data:
  favor_rare: 2.5
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 10
