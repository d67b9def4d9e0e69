# Table 3, plain DGCNN, under I/I and I/SO(3). Add --data.rotate_train true for SO(3)/SO(3).
model:
  network:
    class_path: PartSegmenter
    init_args:
      parts: {airplane: 4, car: 4, chair: 4, table: 3}
  loss: SegmentationLoss
  # The paper's rate of 0.001 is multiplied by 100 for SGD.
  optimization: {algorithm: sgd, learning_rate: 0.1, weight_decay: 0.0001, schedule: cosine}
data:
  categories: [airplane, car, chair, table]
  batch_size: 32
  group_size: 1
  train_labels: true
trainer:
  max_epochs: 200
  check_val_every_n_epoch: 5
reported:
  test/class_miou_aligned: 77.27
  test/instance_miou_aligned: 81.66
  test/class_miou: 25.81
  test/instance_miou: 29.06
