"""Printing for terminals and notebooks."""
