"""One round of a step as a graph of operations, and what can be read from it."""
