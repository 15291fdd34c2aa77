"""Pretrained models: their downloads, and running them without PyTorch."""
