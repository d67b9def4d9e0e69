# Table A1 (f): the terms of the self-reconstruction loss.
extends: paper/rist_rotated
model:
  loss:
    init_args: {mse: 0, emd: 1, self_chamfer: 0}
data:
  categories: [motorbike]
reported:
  test/iou/motorbike: 46.4
