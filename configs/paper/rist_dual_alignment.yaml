# Table A6: the Dual Alignment Score. Give --each airplane car chair.
extends: paper/rist_keypoints
data:
  categories: [airplane]
  rotate_train: true
reported:
  test/das/airplane: 82.4
  test/das/car: 76.9
  test/das/chair: 81.8
