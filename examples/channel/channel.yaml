# Flow between two plates, by lattice Boltzmann (D3Q19). A steady push along axis 2 gives Poiseuille's
# parabola across axis 1. All is in lattice units.
shape: [16, 32, 64]
steps: 6000
kernel: channel.cl
radius: 1
boundary: [periodic, 0, periodic]          # the kernel itself bounces particles off the plates
params:
  tau: 0.933               # viscosity = (tau - 1/2) / 3; this value puts the plates half a cell outside
  force: 5e-5
fields:
  f: {components: 19}      # the particles that leave a cell in each direction
  speed: {}                # along the channel
monitor:
  every: 500
  values: {fastest: max}
output:
  fields: [speed]
