"""What the two commands share: dispatch, configs, the Lightning commands, and jobs over many files."""
