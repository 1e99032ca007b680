"""What `to_sklearn` does. Only this package may use scikit-learn's models and private names."""
