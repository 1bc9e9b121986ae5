"""Files, memory and threads. Nothing here knows of GloVe."""
