# Real airplanes, with no labels, no shipped weights and no use of their stored alignment: each is first given a
# random pose. The networks are those of `rist fit-pair`. The paper's own setting is paper/rist.
extends: rist_pair
data:
  categories: [airplane]
  scramble: true
transfer:
  test_pairs: 5000
