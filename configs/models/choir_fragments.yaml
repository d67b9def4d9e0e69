# The general orienter, trained on with cut and scanned shapes of the nine kinds. A few others keep it from naming those.
extends: models/choir_general_base
init_from: general
model:
  loss:
    class_path: GeneralLoss
    init_args: {near: 0.6, overturned: 0.4, wobble: 0.18, whole: 4.0}
  optimization: {learning_rate: 0.003, warmup: 0.02}
data:
  seed: 2
  mix: {shapenetpart: 29, modelnet40: 2, everyday: 1}
  batch_size: 32
  balance: 0.85
  favor_rare: 0.5
  steps_per_epoch: 1000
  augmentation:
    stretch: 0.06
    warp: 0.04
    damaged: 0.8
    noise: 0.003
    patch: 0.02
    cut: 0.42
    uneven_density: 0.2
    scanning: {views: 0.1, low: 0.3, lines: 0.1, sparse: 0.05, floor: 0, floor_bits: 0.02}
trainer: {max_epochs: 15, check_val_every_n_epoch: 15}
