steps: 50000
radius: 1
boundary: periodic
fields:
  u: {from: u0.npy}
  n: {type: i32, value: 1}
kernel: model.cl
monitor: {every: 3000, values: {heat: sum, peak: max}}
output:
  every: 12000
  views:
    row: {field: u, at: [2, "::2"]}
  probes:
    warmth: {field: u, points: [[0, 0], [5, 7]], every: 3000}
    count: {field: n, points: [[3, 4]], every: 2000}
