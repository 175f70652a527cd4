"""Text, tables, folders and typed-in values. It knows nothing of networks."""
