"""Riemannian Diffusion Schrödinger Bridges as a declarative experiment language."""
