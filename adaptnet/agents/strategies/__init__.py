"""The built-in strategies. They use only what a user's own may use."""
