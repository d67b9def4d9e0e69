# Table 3, DGCNN behind an orienter. For the paper's, give --model.network.orienter a checkpoint of paper/choir_multi.
extends: paper/segmentation_dgcnn
model:
  network:
    init_args: {orienter: nine}
reported:
  test/class_miou_aligned: 68.84
  test/instance_miou_aligned: 76.64
  test/class_miou: 68.88
  test/instance_miou: 76.67
