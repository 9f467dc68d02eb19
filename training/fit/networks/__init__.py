"""Training the networks of both ensembles on patches."""
