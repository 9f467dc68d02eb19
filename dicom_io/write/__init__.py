"""Results out: heat maps, outlines and reports."""
