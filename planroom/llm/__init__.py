"""Model servers: the AG2 model client, the two providers, the budget and the private Ollama."""
