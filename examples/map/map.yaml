# matrix = G * f(matrix), for each cell on its own: the logistic map.
# At G = 3.9 it is chaotic, so one wrong bit anywhere would grow into another result.
shape: [256, 256, 256]
steps: 1000
kernel: map.cl
params:
  G: 3.9                   # below 3, every cell settles at 1 - 1/G
fields:
  matrix: {}               # for your own data, write {from: matrix.npy} and delete STAGE(init)
