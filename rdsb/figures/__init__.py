"""Pictures, tables and reports of trained bridges. NumPy and matplotlib only: no JAX."""
