"""Graphs that are made from a name and a few numbers."""
