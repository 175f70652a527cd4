"""What a user asks for, checked and worked out into arrays, and the records that describe its run."""
