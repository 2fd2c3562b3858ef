"""The steps of the topic tree as plain functions. `TopicTree` and the grove both run these."""

from textgrove.core.compiling import announce_compilation

announce_compilation()
