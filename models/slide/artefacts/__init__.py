"""What a picture of a slide shows beside tissue: glass, filled areas, ink and debris."""
