extends: models/rist_all
init_from: all
model:
  network:
    init_args: {orienter: chair, smoothing: 32}
  optimization: {learning_rate: 0.001}
data:
  categories: [chair]
  steps_per_epoch: 1200
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 1
