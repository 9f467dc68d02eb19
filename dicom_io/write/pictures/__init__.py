"""This room draws results as pictures, for people to look at."""
