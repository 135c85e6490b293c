"""The layers, one file for each kind. Programs reach them through `nn`."""
