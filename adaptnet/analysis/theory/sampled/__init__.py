"""The Lyapunov value of a network that is too large for dense matrices."""
