"""Run folders, checkpoints, exports, sweeps and reproduction: the public Python API."""
