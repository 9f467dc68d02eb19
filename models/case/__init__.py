"""From the findings of slides to those of their case."""
