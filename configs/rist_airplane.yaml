# RIST on real airplanes, for one GPU: the recipe of rist_airplane_cpu, with a wider network, more points and more steps.
extends: rist_airplane_cpu
model:
  network:
    init_args:
      encoder: {edge_channels: [16, 16, 32], neighbors: 12, support_points: 512}
      channels: 64
      descriptor_channels: 32
      hidden: 256
data:
  batch_size: 16
  num_points: 512
  val_shapes: null
  augmentation: {stretch: 0.05}
transfer:
  val_pairs: 782
trainer:
  max_epochs: 40
