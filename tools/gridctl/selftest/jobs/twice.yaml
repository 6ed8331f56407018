# A field that each step writes twice, on a torus.
# answers: fields 85a34327f16e62aa monitor none probes none
shape: [203, 301]
steps: 11
radius: 1
boundary: periodic
params: {dt: 0.25}
fields: {v: {}, x: {}}
stages:
  - {name: kick, writes: [v]}
  - {name: drift, writes: [x], radius: 0}
  - {name: kick, writes: [v]}
source: |
  STAGE(init) { NEXT(x) = RANDOM(0); }
  STAGE(kick) {
      NEXT(v) = 0.5 * (v(0,-1) + v(1,0)) + dt * (x(-1,0) + x(1,0) + x(0,-1) + x(0,1) - 4 * x(0,0));
  }
  STAGE(drift) { NEXT(x) = x(0,0) + dt * v(0,0); }
