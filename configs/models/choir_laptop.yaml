# Screen and base differ only slightly in length and thickness, which stretching x or y, and noise, would hide.
# Few poses are nearly right, since in those the level face gives the base away.
extends: models/choir_general_base
init_from: general
model:
  loss:
    class_path: GeneralLoss
    init_args: {wobble: 0.2, near: 0.3}
  optimization: {learning_rate: 0.002, weight_decay: 0.05, warmup: 0.05}
data:
  categories: ["shapenetpart:laptop", "modelnet40:laptop"]
  mix: {shapenetpart: 3, modelnet40: 1}
  batch_size: 32
  favor_rare: 0
  steps_per_epoch: 900
  augmentation:
    stretch: [0.02, 0.02, 0.15]
    warp: 0
    damaged: 0.05
    scanning: {views: 0.05, sparse: 0.2, floor: 0.02, floor_bits: 0}
trainer: {max_epochs: 1, check_val_every_n_epoch: 1}
