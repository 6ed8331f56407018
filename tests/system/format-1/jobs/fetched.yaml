steps: 45
radius: 1
boundary: periodic
fields:
  u: {from: u0.npy}
  n: {type: i32, value: 3}
kernel: model.cl
monitor: {every: 10, values: {heat: sum, peak: max}}
output:
  every: 20
  views:
    row: {field: u, at: [2, "::2"]}
  probes:
    warmth: {field: u, points: [[0, 0], [5, 7]], every: 10}
    count: {field: n, points: [[3, 4]], every: 5}
