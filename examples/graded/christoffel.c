/* Christoffel values, kernels and ranks of weighted points, by Arnoldi's process in float64.

     cc -O2 -o christoffel christoffel.c -lm
     cdsym fixtures grade fixtures --run ./christoffel --family christoffel,kernel,rank --measure atoms

   A request is one line of JSON with a fixed layout, so strstr and strtod can read it. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A remainder below this share of its terms is rounding error. */
#define NEGLIGIBLE 1e-10

/* Append the numbers of a key, a lone one or nested lists, to `out`; return how many there are. */
static int numbers(const char *line, const char *key, double *out) {
    const char *found = strstr(line, key);
    int count = 0, depth = 0;
    if (!found) return 0;
    for (char *at = (char *)found + strlen(key); !count || depth;) {
        if (strchr("[], ", *at)) {
            depth += (*at == '[') - (*at == ']');
            at++;
        } else {
            out[count++] = strtod(at, &at);
        }
    }
    return count;
}

/* The first `atoms` rows of `points` carry the weights; the others are only evaluated at. */
typedef struct {
    int dim, atoms, rows, rank;
    double *points, *weights;
    double *basis; /* the orthonormal polynomials at all rows, one after another */
    char *off;     /* whether a row is off the variety */
} Cloud;

static double inner(const Cloud *c, const double *p, const double *q) {
    double sum = 0;
    for (int i = 0; i < c->atoms; i++) sum += c->weights[i] * p[i] * q[i];
    return sum;
}

/* Orthogonalise a coordinate times the polynomial `parent`; keep it unless it vanishes. */
static int extend(Cloud *c, int parent, int axis) {
    double *q = c->basis + c->rank * c->rows, *terms = q + c->rows, center = 0, mass = 0;
    for (int i = 0; i < c->atoms; i++) {
        center += c->weights[i] * c->points[i * c->dim + axis];
        mass += c->weights[i];
    }
    for (int i = 0; i < c->rows; i++) {
        q[i] = (c->points[i * c->dim + axis] - center / mass) * c->basis[parent * c->rows + i];
        terms[i] = fabs(q[i]);
    }
    double before = sqrt(inner(c, q, q));
    for (int k = 0; k < 2 * c->rank; k++) { /* twice, to stay orthogonal */
        const double *p = c->basis + k % c->rank * c->rows;
        double share = inner(c, p, q);
        for (int i = 0; i < c->rows; i++) {
            q[i] -= share * p[i];
            terms[i] += before * fabs(p[i]);
        }
    }
    double norm = sqrt(inner(c, q, q));
    int keep = norm > NEGLIGIBLE * before;
    for (int i = 0; i < c->rows; i++) {
        if (keep) q[i] /= norm;
        else c->off[i] |= fabs(q[i]) > NEGLIGIBLE * terms[i];
    }
    c->rank += keep;
    return keep;
}

static void orthogonalize(Cloud *c, int degree) {
    int *axes = calloc(c->atoms + 1, sizeof *axes), start = 0;
    double mass = 0;
    for (int i = 0; i < c->atoms; i++) mass += c->weights[i];
    for (int i = 0; i < c->rows; i++) c->basis[i] = 1 / sqrt(mass);
    c->rank = 1;
    for (int n = 0; n < degree; n++)
        for (int end = c->rank; start < end; start++)
            for (int axis = axes[start]; axis < c->dim; axis++)
                if (extend(c, start, axis)) axes[c->rank - 1] = axis;
    free(axes);
}

static double kernel(const Cloud *c, int i, int j) {
    double sum = 0;
    for (int k = 0; k < c->rank; k++) sum += c->basis[k * c->rows + i] * c->basis[k * c->rows + j];
    return sum;
}

static void answer(const char *line) {
    double dim, degree, mass = 0;
    Cloud c = {.points = malloc(strlen(line) * sizeof(double)),
               .weights = malloc(strlen(line) * sizeof(double))};
    numbers(line, "\"dimension\":", &dim);
    numbers(line, "\"degree\":", &degree);
    c.dim = (int)dim;
    c.atoms = numbers(line, "\"points\":", c.points) / c.dim;
    int asked = numbers(line, "\"x\":", c.points + c.atoms * c.dim) / c.dim;
    int paired = numbers(line, "\"y\":", c.points + (c.atoms + asked) * c.dim) / c.dim;
    c.rows = c.atoms + asked + paired;
    numbers(line, "\"weights\":", c.weights);
    for (int i = 0; i < c.atoms; i++) mass += c.weights[i];
    if (strstr(line, "\"normalize\": true"))
        for (int i = 0; i < c.atoms; i++) c.weights[i] /= mass;
    c.basis = malloc((size_t)(c.atoms + 2) * c.rows * sizeof(double));
    c.off = calloc(c.rows, 1);
    orthogonalize(&c, (int)degree);

    if (!asked) printf("\"rank\": %d", c.rank);
    else printf("\"%s\": [", paired ? "kernel" : "christoffel");
    for (int i = c.atoms; i < c.atoms + asked; i++) {
        double value = paired ? kernel(&c, i, i + asked) : c.off[i] ? 0 : 1 / kernel(&c, i, i);
        printf("%.17g%s", value, i + 1 < c.atoms + asked ? ", " : "]");
    }
    free(c.points), free(c.weights), free(c.basis), free(c.off);
}

int main(void) {
    char *line = NULL, id[256];
    size_t room = 0;
    while (getline(&line, &room, stdin) > 0 && sscanf(line, "{\"id\": \"%255[^\"]", id) == 1) {
        printf("{\"id\": \"%s\", ", id);
        if (!strstr(line, "\"measure\": {\"type\": \"atoms\"") || !strstr(line, "\"degree\":"))
            printf("\"declined\": \"only polynomials on atoms are supported\"");
        else if (strstr(line, "\"float64\": \"optional\""))
            printf("\"declined\": \"too ill-conditioned for float64\"");
        else
            answer(line);
        printf("}\n");
        fflush(stdout);
    }
    free(line);
    return 0;
}
