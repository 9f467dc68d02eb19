"""This room keeps signed diagnoses, what the model says against them, and the list for the lab."""
