"""The orienters and the segmenter."""
