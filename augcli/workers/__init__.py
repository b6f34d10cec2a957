"""The work on one source, and the pools of processes that do it."""
