"""Taking slides in, from the socket to the spool."""
