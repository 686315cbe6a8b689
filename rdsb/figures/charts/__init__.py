"""Charts: the flat pictures in which points, densities and paths are drawn."""
