"""Running the exports against the model, to show that they agree."""
