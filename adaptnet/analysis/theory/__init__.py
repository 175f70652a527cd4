"""The mean-square theory. `prediction` is its one entry."""
