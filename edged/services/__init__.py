"""What a node does with its visits. Each service has its options beside it."""
