"""Cases in the job store: filing slides into them, their status, and what people change."""
