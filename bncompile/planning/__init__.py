"""Question → Plan: lower gates, prune, and choose what to multiply and sum in which order."""
