"""This room holds a slide's pixels, and finds the tissue, pen marks and cores in them."""
