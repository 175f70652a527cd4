"""Strategies, data, the round loop and the messages between hosts. Knows nothing of Ray or of theory."""
