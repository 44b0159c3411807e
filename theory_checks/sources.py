"""The works that the claims come from."""

BOOK = "Lasserre, Pauwels and Putinar, The Christoffel–Darboux Kernel for Data Analysis"
INTRODUCTION = f"{BOOK}, chapter 1"
CLASSICAL = f"Classical; the subject of {BOOK}"
BECKERMANN = "Beckermann, Putinar, Saff and Stylianopoulos, arXiv:1812.06560"
KORDA = "Korda, Putinar and Mezić, arXiv:1710.06532"
MARX = "Marx, Pauwels, Weisser, Henrion and Lasserre, arXiv:1904.01833"
PUTINAR = "Putinar, arXiv:1908.11776"
DISINTEGRATION = "Lasserre, arXiv:2203.16238"
PELL = "Lasserre, arXiv:2210.07608"
MODIFIED = "Lasserre, A modified Christoffel function and its asymptotic properties"
LASSERRE_PAUWELS = (
    "Lasserre and Pauwels, The empirical Christoffel function with applications in data analysis"
)
VU = (
    "Vu, Bachoc and Pauwels, Rate of convergence for geometric inference based on the empirical "
    "Christoffel function"
)
KIEFER = "Kiefer and Wolfowitz, The equivalence of two extremum problems (1960)"
LUBINSKY = "Lubinsky, A new approach to universality limits involving orthogonal polynomials"
MATE = "Máté, Nevai and Totik, Szegő's extremum problem on the unit circle (1991)"
STAHL = "Stahl and Totik, General Orthogonal Polynomials (1992)"
SZEGO = "Szegő, Orthogonal Polynomials (1939)"
XU = "Xu; see Dunkl and Xu, Orthogonal Polynomials of Several Variables"

SLIDES = (
    "Zhigljavsky (with Pronzato), OLSE and BLUE for the location scale model and energy "
    "minimization, Cardiff, 2022"
)
CORRECTED = f"Corrects {SLIDES}"
EXPLORES = f"Explores a question in {SLIDES}"
DETTE = f"Dette and Zhigljavsky (2021), arXiv:2101.11968, as quoted in {SLIDES}"
