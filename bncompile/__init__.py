"""A compiler for discrete Bayesian networks."""
