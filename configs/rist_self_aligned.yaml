# The small RIST of the paper's design, guided by the poses that aligning its own training set gives.
extends: rist_airplane_cpu
model:
  loss:
    class_path: ReconstructionLoss
    init_args: {aligned: true}
  optimization: {algorithm: muon, learning_rate: 0.006}
alignment: {enabled: true}
monitor: val/loss
data:
  favor_rare: 0.5
  augmentation: {stretch: 0.08}
trainer:
  max_epochs: 6
  check_val_every_n_epoch: 6
