"""The [network] section."""
