# Figure 7, without cross-reconstruction.
extends: paper/rist_keypoints
model:
  loss:
    init_args: {cross_chamfer: 0}
