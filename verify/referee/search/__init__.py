"""The search for the setting that breaks a bound, and for the repair. docs/search.md gives the method."""
