"""Applies fixed effects to pixels and labels. It knows no spec, file or source of randomness."""
