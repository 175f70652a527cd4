"""Splits a problem into one block for each host."""
