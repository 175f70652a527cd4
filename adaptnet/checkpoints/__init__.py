"""What an unfinished run keeps in its folder, and the check that it is resumed with the same problem."""
