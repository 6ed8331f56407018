# Incompressible flow in a unit square whose lid slides to the right at speed 1, by Chorin's projection.
# Axis 0 points down from the lid. The run ends when the flow is steady.
shape: [64, 64]
type: f64
kernel: lid.cl
radius: 1
time: dt
params:
  reynolds: 100
  dt: 0.005                # stable below reynolds / (4 NJ^2), and below 2 / reynolds
  omega: 1.9               # over-relaxation; about 2 - 6 / NJ is best
fields:
  u: {boundary: [antisymmetric, 0]}        # to the right, on the cell's right face
  w: {boundary: [0, antisymmetric]}        # downwards, on its lower face
  p: {boundary: clamp}                     # pressure x dt / the cell's width
  speed: {boundary: 0}
totals: {divergence: max, change: max}
stages:
  - predict
  - {repeat: [red, black], until: "divergence < 1e-7", max: 2000}
  - project
monitor: {every: 100, until: "change < 1e-6"}
