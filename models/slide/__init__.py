"""A slide's pixels, and the tissue, pen marks and cores in them."""
