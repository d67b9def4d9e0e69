# Table 1, with rotations in training, and table A8.
extends: paper/rist
data:
  rotate_train: true
reported:
  test/iou/airplane: 51.2
  test/iou/cap: 57.0
  test/iou/chair: 55.0
  test/iou/guitar: 73.5
  test/iou/laptop: 60.6
  test/iou/motorbike: 48.5
  test/iou/mug: 72.2
  test/iou/table: 44.4
  test/iou/bag: 50.8
  test/iou/car: 48.0
  test/iou/earphone: 36.3
  test/iou/knife: 57.9
  test/iou/lamp: 35.9
  test/iou/pistol: 54.7
  test/iou/rocket: 34.4
  test/iou/skateboard: 54.4
