"""The training methods, one a file, on one training loop."""
