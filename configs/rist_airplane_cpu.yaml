# A small RIST on real airplanes, for two CPU cores.
model:
  network:
    class_path: Rist
    init_args:
      channels: 32
      descriptor_channels: 16
      hidden: 128
      encoder:
        edge_channels: [16, 16]
        neighbors: 8
        dynamic_graph: false
        weighted_neighbors: true
        support_points: 256
        batch_norm: false
        moments: true
      global_vectors: {landmarks: 8, frames: 1}
      transform: {layer_norm: true}
      decoder: skip
  loss:
    class_path: ReconstructionLoss
    init_args: {mse: 400, emd: 0, cross_chamfer: 100, squared_chamfer: true, guide: 100, descriptor_weight: 0.5}
  optimization: {learning_rate: 0.003, warmup: 0.02}
data:
  categories: [airplane]
  batch_size: 8
  num_points: 256
  partners: 3
  steps_per_epoch: 500
  val_shapes: 100
trainer:
  max_epochs: 8
  check_val_every_n_epoch: 4
  gradient_clip_val: 10.0
  log_every_n_steps: 50
