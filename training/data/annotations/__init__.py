"""These modules read where on a slide the cancer is, from masks, outlines and pen lines."""
