"""Simulated time. It follows from the calls of a step and the speeds, never from an iterate or the placement."""
