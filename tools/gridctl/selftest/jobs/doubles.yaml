# Arithmetic in f64, with a monitor that is taken in passing.
# answers: fields 6e01719c126042f4 monitor 32add0bb21acbe7e probes none
shape: [23, 41, 67]
steps: 11
type: f64
radius: 1
boundary: symmetric
fields: {u: {}}
monitor: {every: 5, values: {total: sum}}
source: |
  STAGE(init) { NEXT(u) = 0.1 + RANDOM(0); }
  STAGE(update) { NEXT(u) = 0.3 * u(0,0,1) + sqrt(u(-1,0,0) + u(0,1,0)) / (0.7 + u(1,-1,-1)); }
  STAGE(monitor) { REDUCE(total, u(0,0,0) - 1.1); }
