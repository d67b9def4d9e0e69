"""The matchers and their parts."""
