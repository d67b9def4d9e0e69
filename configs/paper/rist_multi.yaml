# Table A2: one model for two categories.
extends: paper/rist
data:
  categories: [airplane, chair]
  group_size: 4
reported:
  test/iou/airplane: 34.4
  test/iou/chair: 34.7
