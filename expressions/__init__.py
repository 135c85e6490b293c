"""Mathematics as people type it on the command line, read into a graph of Tensors."""
