# The last stage of the shipped matcher `all`: models/rist_mixed, trained on to give a fragment its whole's features.
extends: models/rist_mixed
model:
  loss:
    class_path: FragmentLoss
    init_args: {teacher: all}
  optimization: {learning_rate: 0.002}
data:
  seed: 1
  mix: {shapenetpart: 10, everyday: 4, modelnet40: 1}
  balance: 0.7
  steps_per_epoch: 1000
  augmentation: {cut: 0, patch: 0}
trainer: {max_epochs: 2, check_val_every_n_epoch: 2}
