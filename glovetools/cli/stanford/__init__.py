"""Stanford's four programs, a module each. The launchers of `glove shims` run them."""
