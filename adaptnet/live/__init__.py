"""A run that is held open, to be stepped and looked into."""
