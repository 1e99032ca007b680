"""What all estimators share: parameter rules, input checks and saving."""
