# Figure 7, without self-reconstruction.
extends: paper/rist_keypoints
model:
  loss:
    init_args: {mse: 0, emd: 0}
