# Two chemicals react and diffuse: u + 2v -> 3v. From a few seeds, v grows into a pattern like coral.
# For spots that divide, try --set params.feed=0.035 --set params.kill=0.065.
shape: [512, 512]
steps: 20000
kernel: gray-scott.cl
radius: 1
boundary: periodic
params:
  feed: 0.055              # the supply of u
  kill: 0.062              # the loss of v
  spread_u: 0.16           # diffusivity x dt / dx^2
  spread_v: 0.08
fields:
  u: {value: 1}
  v: {value: 0}
output:
  fields: [v]
  every: 5000
