# The general orienter's second stage: more views and cuts, and more poses that are far from right.
# Give --init_from the checkpoint of models/choir_general_base.
extends: models/choir_general_base
model:
  loss:
    class_path: GeneralLoss
    init_args: {near: 0.5, wobble: 0.16, whole: 2.0}
  optimization: {learning_rate: 0.002, warmup: 0.03}
data:
  seed: 1
  augmentation:
    damaged: 0.3
    noise: 0.015
    patch: 0.1
    cut: 0.45
    uneven_density: 1.0
    scanning: {views: 0.35, low: 0.3, lines: 0.2}
trainer:
  max_epochs: 4
  check_val_every_n_epoch: 4
