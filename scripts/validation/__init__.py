"""The comparisons that scripts/validate.py runs."""
