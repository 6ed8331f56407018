# Maxwell's equations in a metal box, by Yee's FDTD scheme. The box rings in its TE011 mode, at
# courant / 2 x sqrt(1 / NJ^2 + 1 / NK^2) cycles a step. Cells are 1 wide, and light has speed 1.
shape: [64, 96, 128]
steps: 3000
kernel: cavity.cl
radius: 1
boundary: 0                # the walls at the high ends; the kernel makes those at the low ends
params:
  courant: 0.5             # the time step; stable up to 1 / sqrt(3)
fields: {ex: {}, ey: {}, ez: {}, hx: {}, hy: {}, hz: {}}
stages:
  - {name: magnetic, writes: [hx, hy, hz]}
  - {name: electric, writes: [ex, ey, ez]}
output:
  fields: [ex]
  probes:
    antenna: {field: ex, points: [[4, 12, 16]], every: 1}
