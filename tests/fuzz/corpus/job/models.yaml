shape: [6, 8]
grid: {spacing: [2, -0.5], origin: [10, 3], axes: [y, x]}
time: t
boundary: [periodic, antisymmetric]
params: {tol: 0.1, end: 3}
scalars: {t: 0}
totals: {change: max, mass: sum}
fields: {u: {}}
stages:
  - weigh
  - {repeat: [{repeat: [relax], times: 2}, {name: tick, once: true}], until: change < tol, max: 3, every: 2, on_max: continue}
monitor: {until: t >= end, values: {rows: {op: sum, bins: 6}}}
output:
  every: {time: 0.5}
  initial: true
  probes: {ear: {field: u, at: [[11, 1], [21.5, -0.5]], interpolate: sinc}}
source: |
  STAGE(weigh) { REDUCE(mass, u(0,0) * COORD(0)); }
  STAGE(relax) { NEXT(u) *= ROUND; REDUCE(change, NEXT(u)); }
  STAGE(tick) { NEXT(t) = t + TOTAL(mass); }
  STAGE(monitor) { REDUCE(rows, I, u(0,0)); }
