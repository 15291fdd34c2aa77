"""Labelling with people who err: a simulated team against ActiveLab, and a real crowd against Dawid-Skene."""
