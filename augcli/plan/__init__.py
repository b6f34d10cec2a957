"""Functions from a data set to a data set, or to the plan of its outputs. None writes anything."""
