# Table 3, VN-DGCNN.
extends: paper/segmentation_dgcnn
model:
  network:
    init_args: {trunk: vn_dgcnn}
reported:
  test/class_miou_aligned: 52.72
  test/instance_miou_aligned: 63.18
  test/class_miou: 52.72
  test/instance_miou: 63.18
