# Appendix J: matching by the transforms themselves.
extends: paper/rist_rotated
model:
  network:
    init_args: {matching: transforms}
reported:
  test/iou/airplane: 48.6
  test/iou/chair: 50.3
