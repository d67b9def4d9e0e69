# Screen and base differ only slightly in length and thickness, which stretching x or y, and noise, would hide.
# The run is short and starts afresh, because the network soon learns its 318 training laptops by heart.
extends: models/choir_base
model:
  optimization: {learning_rate: 0.003, weight_decay: 0.3}
data:
  categories: [laptop]
  steps_per_epoch: 1300
  num_points: 1536
  augmentation: {stretch: [0.025, 0.025, 0.15], damaged: 0.12}
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 1
