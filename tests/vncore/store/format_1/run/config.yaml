seed_everything: 0
trainer:
  accelerator: auto
  strategy: auto
  devices: auto
  num_nodes: 1
  fast_dev_run: false
  max_epochs: 2
  max_steps: -1
  overfit_batches: 0.0
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: 1
  enable_progress_bar: false
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: 10.0
  inference_mode: true
  use_distributed_sampler: true
  detect_anomaly: false
  barebones: false
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 1
  default_root_dir: runs
  enable_autolog_hparams: true
model:
  network:
    class_path: rist.equivariant.Rist
    init_args:
      edge_channels:
      - 4
      - 4
      channels: 6
      descriptor_channels: 4
      hidden: 8
      neighbors: 8
      dynamic_graph: false
      pyramid: true
      weighted_neighbors: true
      support_points: 256
      batch_norm: false
      layer_norm: true
      moments: true
      landmarks: 2
      frames: 1
      decoder: skip
      transform: local
      matching: positions
  loss:
    class_path: rist.losses.ReconstructionLoss
    init_args:
      mse: 400.0
      emd: 0.0
      self_chamfer: 0.0
      cross_chamfer: 100.0
      squared_chamfer: true
      guide: 100.0
      descriptor_weight: 0.5
  optimization:
    algorithm: adamw
    learning_rate: 0.003
    weight_decay: 0.0
    schedule: cosine
    warmup: 0.02
data:
  dataset: generated
  categories:
  - chair
  batch_size: 4
  num_points: 64
  partners: 3
  same_instance: 0.0
  balance: 0.0
  favor_rare: 0.0
  rotate_train: false
  rotate_test: true
  augmentation:
    stretch: 0.0
    mirror: false
    damaged: 1.0
    noise: 0.0
    patch: 0.0
    cut: 0.0
    uneven_density: 0.0
    vary_strength: false
  train_labels: false
  steps_per_epoch: 3
  val_shapes: 2
  eval_batch_size: 8
  num_workers: 0
  seed: 0
transfer:
  val_pairs: 200
  noise: 0.0
  cut: 0.0
name: rist
wandb: false
wandb_project: rist-choir
ckpt_path: null
