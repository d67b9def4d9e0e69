# Figure A2 of the RIST paper: a matcher that needs aligned shapes, behind PCA. The paper gives curves and no figures.
extends: baselines/nearest_neighbor
model:
  network:
    class_path: NearestNeighbor
    init_args:
      orienter: {class_path: PrincipalAxes}
