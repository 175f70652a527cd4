"""Chooses the step size, the weights and new links that reach a target soonest."""
