"""A rover's budgets of energy and heat: the light that reaches it, its battery, its nodes, and when it is awake."""
