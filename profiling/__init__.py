"""From text to age estimates. A pure library: it knows no Kafka, clock or daemon."""
