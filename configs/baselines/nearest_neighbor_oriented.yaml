# Figure A2 of the RIST paper: nearest points behind a learned orienter. Choose another with --model.network.orienter.
extends: baselines/nearest_neighbor
model:
  network:
    class_path: NearestNeighbor
    init_args: {orienter: nine}
