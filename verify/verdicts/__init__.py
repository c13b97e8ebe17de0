"""The statistical rules. They see numbers only, and know nothing about what was measured."""
