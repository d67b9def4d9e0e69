"""From a user's shape to a network's cloud, and back."""
