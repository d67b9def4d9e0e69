# The first stage of the general orienter. bfloat16 needs a GPU or a CPU with AVX512-BF16 to be fast.
model:
  network:
    class_path: GeneralChoir
    init_args:
      kinds: [airplane, bathtub, bed, bench, bookshelf, bottle, bowl, cap, car, chair, cone, cup, curtain, desk, door,
        dresser, flower_pot, glass_box, guitar, keyboard, lamp, laptop, mantel, monitor, motorbike, mug, night_stand,
        person, piano, plant, radio, range_hood, sink, sofa, stairs, stool, table, tent, toilet, tv_stand, vase,
        wardrobe, xbox]
      fronted: [airplane, cap, car, chair, laptop, motorbike, mug]
  loss: GeneralLoss
  optimization: {algorithm: muon, learning_rate: 0.004, weight_decay: 0.05, warmup: 0.01}
data:
  dataset: mixed
  mix: {shapenetpart: 16, modelnet40: 23, everyday: 9}
  batch_size: 48
  group_size: 1
  balance: 0.45
  favor_rare: 1.0
  steps_per_epoch: 1000
  val_shapes: 8
  augmentation:
    stretch: 0.12
    warp: 0.1
    mirror: true
    damaged: 0.13
    noise: 0.025
    patch: 0.2
    cut: 0.4
    uneven_density: 1.5
    vary_strength: true
    scanning: {views: 0.3, several_views: 0.2, lines: 0.12, sparse: 0.15, floor: 0.06, floor_bits: 0.04}
orientation:
  rotations: 2
  val_stability_shapes: 1
trainer:
  max_epochs: 14
  check_val_every_n_epoch: 14
  gradient_clip_val: 2.0
  log_every_n_steps: 20
  precision: bf16-mixed
