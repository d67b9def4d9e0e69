# What a bare `choir fit` runs: generated airplanes, no download, and under three minutes on two cores.
extends: choir_airplane
alignment: {enabled: false}
data:
  dataset: generated
trainer:
  max_epochs: 3
