"""Theory, measured against predicted, tables and figures. Knows nothing of Ray or of sockets."""
