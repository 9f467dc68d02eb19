"""Where on a slide the cancer is: masks, outlines and pen lines."""
