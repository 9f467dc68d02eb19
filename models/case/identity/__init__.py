"""This room tells a slide's case, specimen, block and stain, from its header, its barcode and the LIS."""
