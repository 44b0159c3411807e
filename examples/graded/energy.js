// Energies, potentials, MMD and BLUE of weighted points. It reads the exported files of cases,
// and prints a file of answers:
//
//   node energy.js fixtures > answers.jsonl
//   cdsym fixtures grade fixtures answers.jsonl --family energy,potential,mmd,blue --measure atoms
"use strict";
const fs = require("node:fs");
const path = require("node:path");

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** A written array of numbers as a number, a list, or a list of rows. */
function read({ shape, decimal }) {
  const values = decimal.map(Number);
  if (shape.length < 2) return shape.length ? values : values[0];
  return Array.from({ length: shape[0] }, (_, i) => values.slice(i * shape[1], (i + 1) * shape[1]));
}

const PROFILES = {
  gaussian: (z) => Math.exp(-z * z),
  exponential: (z) => Math.exp(-z),
  cauchy: (z) => 1 / (1 + z * z),
  triangular: (z) => Math.max(0, 1 - z),
  matern32: (z) => (1 + z) * Math.exp(-z),
  matern52: (z) => (1 + z + (z * z) / 3) * Math.exp(-z),
};

function kernelOf({ type, scale, exponent }) {
  const distance = (x, y) => Math.hypot(...x.map((value, i) => value - y[i]));
  if (type === "brownian") return (x, y) => Math.min(x[0], y[0]);
  if (type === "power") return (x, y) => -(distance(x, y) ** read(exponent));
  return (x, y) => PROFILES[type](distance(x, y) / read(scale));
}

function atomsOf(measure, sign = 1) {
  const weights = read(measure.weights);
  const mass = measure.normalize ? sum(weights) : 1;
  return read(measure.points).map((point, i) => ({ point, weight: (sign * weights[i]) / mass }));
}

const potential = (k, atoms, x) => sum(atoms.map(({ point, weight }) => weight * k(x, point)));
const energy = (k, atoms) => sum(atoms.map((a) => a.weight * potential(k, atoms, a.point)));

/** Gauss-Jordan elimination with row exchanges, on rows that end in their right-hand side. */
function solve(rows) {
  rows.forEach((_, j) => {
    const sizes = rows.map((row, i) => (i < j ? -1 : Math.abs(row[j])));
    const best = sizes.indexOf(Math.max(...sizes));
    [rows[j], rows[best]] = [rows[best], rows[j]];
    for (const row of rows) {
      const factor = row === rows[j] ? 0 : row[j] / rows[j][j];
      row.forEach((value, i) => (row[i] = value - factor * rows[j][i]));
    }
  });
  return rows.map((row, j) => row.at(-1) / row[j]);
}

/** K w = variance with sum(w) = 1, on the distinct points. */
function blue(k, given) {
  const points = [...new Map(given.map((x) => [String(x), x])).values()];
  const rows = points.map((x) => [...points.map((y) => k(x, y)), -1, 0]);
  const solution = solve([...rows, [...points.map(() => 1), 0, 1]]);
  return { variance: solution.pop(), weights: solution };
}

const FAMILIES = {
  energy: (k, { measure }) => ({ energy: energy(k, atomsOf(measure)) }),
  potential: (k, { measure, x }) => ({
    potential: read(x).map((point) => potential(k, atomsOf(measure), point)),
  }),
  mmd: (k, { measure, other }) => ({
    mmd_squared: energy(k, [...atomsOf(measure), ...atomsOf(other, -1)]),
  }),
  blue: (k, { points }) => blue(k, read(points)),
};

console.log(JSON.stringify({ format: "cdsym-answers", version: 1 }));
for (const [family, compute] of Object.entries(FAMILIES)) {
  const file = path.join(process.argv[2], `${family}.json`);
  for (const { id, input, float64 } of fs.existsSync(file) ? JSON.parse(fs.readFileSync(file)).cases : []) {
    if ([input.measure, input.other].some((mu) => mu && mu.type !== "atoms")) continue;
    const declined = { declined: "too ill-conditioned for float64" };
    const answer = float64 === "optional" ? declined : compute(kernelOf(input.kernel), input);
    console.log(JSON.stringify({ id, ...answer }));
  }
}
