"""Claims on Christoffel–Darboux kernels, in the order of the chapters of the book."""
