"""The base of the LightningModules and losses, the optimisers, and a run's checkpoints and logs."""
