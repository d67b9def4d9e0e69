# Table A1 (e): the terms of the self-reconstruction loss.
extends: paper/rist_rotated
model:
  loss:
    init_args: {mse: 0, emd: 0, self_chamfer: 10}
data:
  categories: [motorbike]
reported:
  test/iou/motorbike: 45.8
