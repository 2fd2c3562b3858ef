"""The steps of the topic tree as plain functions. `TopicTree` and the grove both run these."""
