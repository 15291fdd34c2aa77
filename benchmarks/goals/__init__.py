"""What each goal costs beside its peers, and how often its promise is broken."""
