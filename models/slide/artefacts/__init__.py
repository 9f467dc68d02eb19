"""These modules find what a slide shows beside tissue: background, filled areas, ink and debris."""
