"""Kafka topics. The state holds the offsets, so no consumer group is joined and nothing is committed."""
