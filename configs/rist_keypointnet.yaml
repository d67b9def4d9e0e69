# The small RIST on KeypointNet, scored by PCK. Choose another category with --data.categories.
extends: rist_airplane_cpu
data:
  dataset: keypointnet
  categories: [bed]
