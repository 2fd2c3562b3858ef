"""Arrays only: cluster statistics, entropy, the tree type and the generic engines."""
