steps: 30
radius: 1
boundary: periodic
fields:
  u: {from: u0.npy}
  n: {type: i32, value: 4}
kernel: model.cl
monitor: {every: 10, values: {heat: sum, peak: max}}
