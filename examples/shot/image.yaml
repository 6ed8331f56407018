# Reverse-time migration of shot.yaml. The receivers play their echoes backwards into an earth with no reflector.
# The image is bright where that wave meets the shot's own, whose snapshots are read from the last to the first.
# The paths to shot.out suit a shot that was run from the project's root.
steps: 400
grid: {spacing: 10, origin: -200, axes: [z, x]}
kernel: image.cl
radius: 2
boundary: 0
params: {dt: 0.002, upper: 2000}
fields:
  incident: {series: ../../shot.out/incident, every: 4, reverse: true}
  back: {}
  before: {}
  image: {}
stages:
  - {name: update, writes: [back, before]}
  - {name: correlate, writes: [image], radius: 0}
sources:
  receivers:
    field: back
    at: receivers.npy
    interpolate: sinc
    signal: ../../shot.out/echoes.npy
    reverse: true
    after: update
output: {fields: [image]}
