"""Claims on minimum-energy measures, OLSE and BLUE, in the order of the slides."""
