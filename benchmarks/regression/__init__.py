"""The labels that fewlabels saves when answers are numbers, and how often its intervals hold."""
