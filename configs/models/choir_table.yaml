extends: models/choir_all
init_from: nine
model:
  optimization: {learning_rate: 0.0015}
data:
  categories: [table]
  steps_per_epoch: 1000
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 1
