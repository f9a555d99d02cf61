"""Network → text, one module for each of other programs' formats. Each has `write(net) -> str`."""
