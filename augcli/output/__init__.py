"""OUT: its manifests, how it differs from a plan, and the changes that bring it up to date."""
