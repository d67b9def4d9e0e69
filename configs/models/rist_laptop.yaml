extends: models/rist_all
init_from: all
model:
  network:
    init_args: {orienter: laptop}
  optimization: {learning_rate: 0.001}
data:
  categories: [laptop]
  steps_per_epoch: 400
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 1
