# Screen and base differ only slightly in length and thickness, which stretching x or y, and noise, would hide.
extends: models/choir_general_base
init_from: fragments
model:
  loss:
    class_path: GeneralLoss
    init_args: {wobble: 0.2, near: 0.5, overturned: 0.75, whole: 2.0}
  optimization: {learning_rate: 0.002, weight_decay: 0.1, warmup: 0.05}
data:
  categories: ["shapenetpart:laptop", "modelnet40:laptop"]
  mix: {shapenetpart: 3, modelnet40: 1}
  batch_size: 32
  favor_rare: 0
  steps_per_epoch: 1000
  augmentation:
    stretch: [0.02, 0.02, 0.15]
    warp: 0
    damaged: 0.65
    noise: 0.001
    patch: 0.02
    cut: 0.4
    uneven_density: 0.2
    scanning: {views: 0.05, sparse: 0.15, floor: 0.02, floor_bits: 0}
trainer: {max_epochs: 4, check_val_every_n_epoch: 4}
