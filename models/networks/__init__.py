"""This room holds the two ensembles: their patches, and the runtimes that they run in."""
