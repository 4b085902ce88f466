"""What every tier shares: answers, Citations, limits, errors, text and locks."""
