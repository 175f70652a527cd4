"""Users' own data: from a file or an array to standardised rows, shared out among the agents."""
