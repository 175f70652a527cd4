"""What all compiled code builds on: Numba's settings, vectors and keyed random numbers."""
