# The default orienter, `all`. This run only calibrates its confidence, on val, where the everyday kinds are unseen.
# Export it with `--data models/choir_all`, and with `--shipped` for `general`, `fragments` and each of `specialists.KIND`.
model:
  network:
    class_path: ChoirPanel
    init_args:
      general: general
      specialists:
        {airplane: airplane, cap: cap, car: car, chair: chair, guitar: guitar, laptop: laptop, mug: mug}
      trust: 0.6
      fragments: fragments
      fragment_kinds: [airplane, cap, car, chair, guitar, laptop, motorbike, mug, table]
  loss: ConfidenceLoss
  optimization: {learning_rate: 0.15, warmup: 0.02}
  compile: false
monitor: val/loss
data:
  dataset: mixed
  train_split: val
  mix: {shapenetpart: 4, modelnet40: 3, everyday: 3}
  batch_size: 16
  group_size: 1
  balance: 0.5
  rotate_train: true
  steps_per_epoch: 150
  val_shapes: 1
  augmentation:
    stretch: 0.03
    mirror: true
    scanning: {views: 0.35, several_views: 0.2, lines: 0.1}
orientation:
  rotations: 2
trainer:
  max_epochs: 1
  limit_val_batches: 8
