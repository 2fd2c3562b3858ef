"""Estimators that take one row at a time. Each is a configuration of the stream engine."""
