# Shallow water in a flat, walled basin. The dam around one corner vanishes, while a storm passes over.
# Run storm.py first: it writes storm.npy.
#
# A series goes by the step. So each step here is one second, and a loop fills it with as many
# shorter ones as the fastest wave demands.
shape: [100, 200]
steps: 60
type: f64
grid: {spacing: 5, origin: 2.5, axes: [y, x]}        # m
time: span
kernel: dam.cl
radius: 1
boundary: symmetric
params:
  span: 1                  # s
  g: 9.81
  high: 2                  # m of water behind the dam
  low: 0.5                 # and before it
  dam_x: 400               # m
  dam_y: 250
scalars: {dt: 0, left: 0}
fields:
  h: {}                                              # depth
  qy: {boundary: [antisymmetric, symmetric]}         # depth x velocity
  qx: {boundary: [symmetric, antisymmetric]}
  rain: {series: storm.npy, every: 20, interpolate: linear}      # m/s
totals: {fastest: max}
stages:
  - {repeat: [measure, {name: adapt, once: true}, flow], until: "left <= 0", max: 100}
monitor: {values: {volume: sum}}
output:
  fields: [h]
  every: {time: 15}
  initial: true
