"""The protocols of Lost in Conversation (arXiv 2505.06120), for its own problems and for any `Task`."""
