"""Manifolds, one a file, each written for a single point and used through `jax.vmap`."""
