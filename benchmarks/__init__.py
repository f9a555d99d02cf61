"""Times bncompile against its peers, and checks every answer. See README.md."""
