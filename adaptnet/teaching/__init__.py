"""For a user who writes an agent with Ray and ZeroMQ: what it needs, and a check of what it does."""
