"""Data sets on disk, served as batches of single, paired and rotated clouds."""
