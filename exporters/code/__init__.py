"""Models as standalone if/else code: one writer, and a spelling for each language."""
