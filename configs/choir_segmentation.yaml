# A small DGCNN behind the shipped orienter, for two CPU cores. paper/segmentation_choir has the full size.
# For plain DGCNN add --model.network.orienter null, and for VN-DGCNN also --model.network.trunk vn_dgcnn.
extends: paper/segmentation_choir
model:
  network:
    init_args: {width: 24, neighbors: 10, support_points: 256}
  optimization: {algorithm: adamw, learning_rate: 0.006, weight_decay: 0.01, warmup: 0.05}
data:
  batch_size: 16
  num_points: 256
  balance: 0.5
  steps_per_epoch: 400
  val_shapes: 40
trainer:
  max_epochs: 2
  check_val_every_n_epoch: 2
