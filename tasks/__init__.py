"""What is talked about and how: scenarios, briefs, protocols, checkers and readers."""
