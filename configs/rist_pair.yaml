# What `rist fit-pair` runs: shapes in any pose are aligned, and then train an orienter and a matcher together.
extends: rist_oriented
model:
  network:
    init_args:
      orienter: {class_path: ScoredChoir}
  loss:
    class_path: JointLoss
    init_args: {orienter: ScoredLoss, matcher: CanonicalLoss}
alignment: {enabled: true}
monitor: val/loss
data:
  batch_size: 32
  steps_per_epoch: 250
