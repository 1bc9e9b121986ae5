"""Word vectors from text: GloVe and its relatives."""
