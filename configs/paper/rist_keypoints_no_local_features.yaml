# Figure 7, without local features.
extends: paper/rist_keypoints
model:
  network:
    init_args: {transform: {kind: global}}
