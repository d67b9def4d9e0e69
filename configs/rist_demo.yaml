# Generated airplanes: no download, and under three minutes on two cores.
extends: rist_airplane_cpu
data:
  dataset: generated
  steps_per_epoch: 250
trainer:
  max_epochs: 3
  check_val_every_n_epoch: 1
