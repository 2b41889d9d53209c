"""How the links of a rover that are no wheels press, plough and lift soil."""
