"""Finds and follows faces in a camera's frames. It knows nothing of who they are."""
