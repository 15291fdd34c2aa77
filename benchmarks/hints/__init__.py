"""How many answers hints save, and whether the figures about them hold."""
