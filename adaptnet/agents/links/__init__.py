"""Combining the neighbours' values, over perfect links and over imperfect ones."""
