"""Counterfactual regret minimisation, for games with hidden information."""
