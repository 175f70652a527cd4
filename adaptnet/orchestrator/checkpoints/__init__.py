"""What an unfinished run keeps in its folder."""
