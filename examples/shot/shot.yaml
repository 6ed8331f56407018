# A seismic shot over a flat reflector, in 2D. Run this, and then image.yaml. inputs.py made the .npy files.
# The wave is split in two: `direct` is what would be there without the reflector, and `echo` is the rest.
shape: [100, 160]
steps: 400
grid: {spacing: 10, origin: -200, axes: [z, x]}      # m; the outer 200 m absorb
time: dt
kernel: shot.cl
radius: 2
boundary: 0
params:
  dt: 0.002                # s; stable while speed x dt / spacing < 0.6
  upper: 2000              # m/s
  lower: 2500
  depth: 405               # m, of the reflector
fields: {direct: {}, direct_before: {}, echo: {}, echo_before: {}}
sources:
  gun: {field: direct, at: [[12.5, 603]], signal: wavelet.npy, interpolate: sinc}
output:
  fields: [echo]
  views:
    incident: {field: direct, every: 4}
  probes:
    arrivals: {field: direct, at: receivers.npy, interpolate: sinc}
    echoes: {field: echo, at: receivers.npy, interpolate: sinc}
