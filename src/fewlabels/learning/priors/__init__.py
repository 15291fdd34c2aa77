"""First guesses for every row, each trusted as far as the answers bear it out."""
