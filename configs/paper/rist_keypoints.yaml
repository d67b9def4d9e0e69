# Figure 7, the full model. Add --data.rotate_train true for its rotated variants.
extends: paper/rist
data:
  dataset: keypointnet
  categories: [motorbike]
