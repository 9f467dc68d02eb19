"""The study's commands where they need the node's settings or workers."""
