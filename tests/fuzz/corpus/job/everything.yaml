name: all
shape: [20, 30, 40]
steps: 1e2
radius: [1, 2, 0]
boundary: [periodic, [clamp, 1.5], reflect]
params: {a: 0.1, n: {type: i32, value: 4}}
scalars: {t: {value: 0}}
fields:
  u: {components: 3, type: f64}
  k: {value: 1, constant: true}
stages: [{name: update, writes: [u], reads: [u, k], radius: 1}]
monitor: {every: 5, values: {total: sum}, until: "total > 3"}
output:
  every: 50
  views: {mid: {field: u, at: [10, ":", "::-4"], every: 7}}
  probes: {line: {field: u, points: [[0, 0, 0]], every: 1}}
checkpoint: {every: 30s, copies: 2}
needs: {cores: 2, time: 1h}
source: |
  STAGE(update) { NEXT(u)[0] = a * u(1,0,0,1) + MONITOR(total); /* a comment */ }
  STAGE(monitor) { REDUCE(total, k(0,0,0)); }
  STAGE(control) { NEXT(t) = t + 1; }
