"""From trials to a verdict. Pure, so that saved runs can be gated again."""
