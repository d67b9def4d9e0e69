# The general orienter's second stage: more views, and more poses that are far from right.
# Give --init_from the checkpoint of models/choir_general_base.
extends: models/choir_general_base
model:
  loss:
    class_path: GeneralLoss
    init_args: {near: 0.5, wobble: 0.16}
  optimization: {learning_rate: 0.002, warmup: 0.03}
data:
  seed: 1
  augmentation:
    scanning: {views: 0.4, low: 0.3, lines: 0.2}
trainer:
  max_epochs: 5
  check_val_every_n_epoch: 5
