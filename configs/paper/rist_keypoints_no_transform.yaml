# Figure 7, without the local shape transform.
extends: paper/rist_keypoints
model:
  network:
    init_args: {transform: {kind: uv}}
