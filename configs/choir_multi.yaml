# One small network of the paper's design for its four categories.
extends: choir_airplane
data:
  categories: [airplane, car, chair, table]
  balance: 1.0
  batch_size: 24
  val_shapes: 80
trainer:
  max_epochs: 32
