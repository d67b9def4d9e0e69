"""From a network's correspondence to matches, labels and keypoints on whole shapes."""
