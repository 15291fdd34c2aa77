"""What a project holds, and the state that its log adds up to."""
