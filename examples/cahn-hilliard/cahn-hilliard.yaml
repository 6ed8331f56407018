# A mixture separates into two phases, c = -1 and c = 1: dc/dt = laplacian(c^3 - c - kappa laplacian(c)).
# Each step is semi-implicit and solved by conjugate gradients, so it can grow as the pattern slows down.
shape: [128, 128]
type: f64
time: t
kernel: cahn-hilliard.cl
radius: 2
boundary: periodic
params:
  kappa: 2                 # a flat interface is tanh(x / sqrt(2 kappa))
  noise: 0.1
  change: 0.05             # the most that a step is to change a cell
  longest: 10              # step
  end: 1000
scalars: {t: 0, dt: 0, enough: 0, rr_before: 0}
fields:
  c: {}
  mu: {}                   # the chemical potential
  r: {}                    # the solver's residual, its direction, and the matrix times that
  p: {}
  q: {}
totals: {fastest: max, rr: sum, pq: sum}
stages:
  - potential
  - begin
  - {name: adapt, once: true}
  - {repeat: [{name: keep, once: true}, apply, descend, turn], until: "rr <= enough", max: 1000}
monitor: {every: 1, values: {mass: sum, energy: sum}, until: "t >= end"}
output:
  fields: [c]
  every: {time: 250}
  initial: true
