# A second opinion on which plate is the base, for the shipped network or for a checkpoint of models/choir_laptop_base.
model:
  network:
    class_path: HingedChoir
    init_args: {orienter: laptop}
  loss: HingedLoss
  optimization: {learning_rate: 0.01, weight_decay: 0.3}
monitor: val/loss
data:
  dataset: mixed
  categories: ["shapenetpart:laptop", "modelnet40:laptop"]
  mix: {shapenetpart: 3, modelnet40: 1}
  batch_size: 48
  group_size: 1
  steps_per_epoch: 600
  augmentation:
    stretch: [0.01, 0.01, 0.12]
    damaged: 0.7
    noise: 0.001
    patch: 0.02
    cut: 0.4
    uneven_density: 0.1
    vary_strength: true
    scanning: {views: 0.05, sparse: 0.1}
orientation:
  rotations: 2
  val_stability_shapes: 1
trainer: {max_epochs: 1}
