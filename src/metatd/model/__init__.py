"""A trained model, and how it predicts and explains. Start with predictor.py."""
