"""What a program or its circuit becomes: a native function, a formula, or source text."""
