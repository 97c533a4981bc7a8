"""Judge the rules under `alerts`. docs/alerts.md gives the rules, and docs/methods.md the method."""
