"""What the two commands share: the LightningModule, the command line, and the run folder."""
