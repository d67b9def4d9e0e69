# An overlay: give it as a second --config.
wandb: true
wandb_project: rist-choir
