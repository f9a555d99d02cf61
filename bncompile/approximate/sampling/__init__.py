"""Stochastic simulation: draws of whole worlds, and the estimates that follow from them."""
