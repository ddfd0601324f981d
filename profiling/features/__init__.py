"""From posts to bags of hashed terms and style counts."""
