"""The command line. It only parses, calls the API and prints."""
