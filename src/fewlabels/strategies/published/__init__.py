"""The papers' rules, with the models that their authors used."""
