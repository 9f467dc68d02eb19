"""Training the boosted trees on cores that were scored out of fold."""
