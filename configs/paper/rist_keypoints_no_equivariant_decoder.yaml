# Figure 7, without the equivariant decoder.
extends: paper/rist_keypoints
model:
  network:
    init_args: {decoder: mlp}
