"""Training on one encoder under all members: the shared path, and each kind of encoder."""
