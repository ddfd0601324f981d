"""Reading noisy text: tokens, standard forms, language, tags and stated ages."""
