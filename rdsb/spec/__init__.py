"""The spec language: typed models, and the reading and writing of TOML specs. Imports no JAX."""
