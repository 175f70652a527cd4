"""Sweeps: one experiment at every combination of some settings."""
