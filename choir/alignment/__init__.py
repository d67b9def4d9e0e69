"""One pose for a collection of one kind, found with no model, no labels and no training."""
