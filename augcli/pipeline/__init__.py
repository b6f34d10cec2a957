"""The work on one source: reading it, and taking it through a spec."""
