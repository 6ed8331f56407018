# Conway's Life from the R-pentomino: five cells that settle at generation 1103, as 116.
shape: [640, 640]          # room for the six gliders that fly off
steps: 1103
type: u8
kernel: life.cl
radius: 1
boundary: 0
fields:
  alive: {}
monitor:
  every: 50
  values: {population: sum}
