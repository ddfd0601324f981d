"""Everything that speaks to Kafka: clients, topics, publishing and the worker."""
