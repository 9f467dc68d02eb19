"""Which slide is what: its case, specimen, block and stain, from header, barcode and the LIS."""
