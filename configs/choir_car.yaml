# A car's front differs from its back in details, which need more points, and which a warp would hide.
extends: choir_airplane
model:
  network:
    init_args: {support_points: 320}
  loss:
    class_path: AxesLoss
    init_args: {flipped: 0.4, wobble: 0.15}
data:
  categories: [car]
  num_points: 320
  favor_rare: 1.0
  augmentation: {warp: 0.02}
trainer:
  max_epochs: 32
  check_val_every_n_epoch: 16
