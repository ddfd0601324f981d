"""From an author's evidence to scores: the learners, the model that they build, and its file format."""
