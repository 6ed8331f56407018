# A warm cube cools through its walls. It starts in its slowest mode, and so keeps its shape as it fades.
shape: [256, 256, 256]
steps: 2000
kernel: heat.cl
radius: 1
boundary: 0                # the temperature just outside the cube
params:
  alpha: 0.15              # diffusivity x dt / dx^2; stable up to 1/6
  peak: 100
fields:
  u: {}
monitor:
  every: 200
  values: {heat: sum, hottest: max}
