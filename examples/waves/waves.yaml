# A pulse of sound in water above rock, heard by a line of receivers. Eighth order in space, second in time.
# Axis 0 is depth. Nothing absorbs at the sides, so longer runs also hear their echoes.
shape: [128, 128, 128]
steps: 300
kernel: waves.cl
radius: 4
boundary: 0
params:
  dx: 10                   # m
  dt: 0.0015               # s; stable while speed x dt / dx < 0.45
  water: 1500              # m/s
  rock: 2500
  source_depth: {type: i32, value: 48}     # cells; the source is centred on the other two axes
  rock_depth: {type: i32, value: 80}
fields:
  p: {}                    # pressure
  before: {}               # pressure one step ago
  courant2: {constant: true}               # (speed x dt / dx)^2
tables:
  # One entry for each step: a Ricker wavelet of 15 Hz that peaks after 0.09 s. In NumPy:
  #   x = (np.pi * 15 * (np.arange(121) * 0.0015 - 0.09)) ** 2
  #   np.save("ricker.npy", np.float32((1 - 2 * x) * np.exp(-x)))
  wavelet: {from: ricker.npy}
output:
  fields: [p]
  views:
    section: {field: p, at: [":", 64, ":"], every: 50}
  probes:
    receivers: {field: p, points: [[48, 64, 79], [48, 64, 89], [48, 64, 99], [48, 64, 109]], every: 1}
