"""The reference process, its time grids, the Diffrax solvers and the likelihood ODE."""
