# The 2D Ising magnet, by Metropolis sampling. Below the critical temperature, 2.269, the mean spin is
# Onsager's (1 - sinh(2 / temperature)^-4)^(1/8); above it, 0.
shape: [512, 512]          # even, so that the chessboard closes across the edges
steps: 2000
type: i8
kernel: ising.cl
radius: 1
boundary: periodic
seed: 1
params:
  temperature: 2.2
fields:
  spin: {value: 1}
stages: [black, white]     # no two neighbours flip at once
monitor:
  every: 10
  values: {magnetisation: sum}
