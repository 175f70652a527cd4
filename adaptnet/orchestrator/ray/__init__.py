"""Hosts as Ray actors. No other part of the package imports Ray."""
