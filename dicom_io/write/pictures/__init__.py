"""Results as pictures, for people to look at."""
