"""Turn a pile of documents into a named topic tree."""
