extends: models/choir_all
init_from: all
model:
  optimization: {learning_rate: 0.0015}
data:
  categories: [laptop]
  steps_per_epoch: 2500
  # Screen and base differ only slightly in length and thickness, which stretching and noise would hide.
  num_points: 1536
  augmentation: {stretch: 0.02, damaged: 0.12}
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 1
