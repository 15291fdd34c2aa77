"""What an answer is: one class, several classes, or a number."""
