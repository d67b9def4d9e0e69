# For `rist test`. Add --data.rotate_test false for aligned shapes.
model:
  network: NearestNeighbor
transfer:
  test_pairs: 2000
