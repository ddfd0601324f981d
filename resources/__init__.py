"""Lexicons and taggers, one folder a language."""
