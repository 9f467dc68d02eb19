"""The job store: what has arrived, what was found and what has been delivered."""
