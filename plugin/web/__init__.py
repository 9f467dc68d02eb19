"""The pages, STOW-RS and monitoring."""
