"""Search, simulation and variational methods, for networks too tangled for elimination."""
