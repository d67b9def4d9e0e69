extends: models/choir_all
init_from: nine
model:
  optimization: {learning_rate: 0.0015}
data:
  categories: [car]
  steps_per_epoch: 5000
  favor_rare: 1.5
  augmentation: {stretch: 0.1}
trainer:
  max_epochs: 1
  check_val_every_n_epoch: 1
