"""Where agents live, and the windows of rounds that they are granted. Knows nothing of theory."""
