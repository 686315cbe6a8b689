"""Laws to sample from, and the reading of data files."""
