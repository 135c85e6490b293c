"""PyTorch's surface: its functions, its Tensor's methods, and its ways to make a tensor."""
