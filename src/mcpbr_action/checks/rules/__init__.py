"""One rule to a module. `checks.rule` says what a rule is."""
