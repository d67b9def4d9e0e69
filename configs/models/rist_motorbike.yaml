extends: models/rist_all
init_from: all
model:
  network:
    init_args: {orienter: motorbike, smoothing: 6}
  # The parts are small.
  loss:
    init_args: {points: 512}
  optimization: {learning_rate: 0.001}
data:
  categories: [motorbike]
  steps_per_epoch: 600
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 1
