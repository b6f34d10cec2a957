"""Decides, before anything is written, what the outputs are and which of them are still to do."""
