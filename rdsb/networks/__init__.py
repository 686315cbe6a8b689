"""Equinox networks, and the drifts and learned steps that are built on them."""
