# What `rist fit-pair` runs: shapes in any pose are aligned, and then train an orienter and a matcher together.
extends: rist_oriented
model:
  network:
    init_args:
      orienter: {class_path: ScoredChoir, init_args: {width: 48}}
      by_axes: false
  loss:
    class_path: JointLoss
    init_args: {orienter: ScoredLoss, matcher: CanonicalLoss, matcher_clouds: 8}
  optimization: {algorithm: muon, learning_rate: 0.01, weight_decay: 0.02}
monitor: val/loss
data:
  batch_size: 32
  steps_per_epoch: 200
  val_shapes: 64
transfer:
  val_pairs: 64
