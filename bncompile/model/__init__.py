"""Networks, their rules and parameters, evidence and results: plain immutable data."""
