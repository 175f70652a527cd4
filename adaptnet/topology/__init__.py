"""Graphs, graph files, combination rules and spectra. Knows nothing of learning."""
