"""The service: events in, cases out, with its state, Kafka adapter, metrics and command line."""
