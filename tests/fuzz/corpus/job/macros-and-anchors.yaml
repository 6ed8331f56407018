shape: [8, 0x10]
steps: 10_000
type: f64
seed: 7
math: exact
radius: 1
boundary: &rule [[0, symmetric], wrap]
fields: {u: &one {value: .5, boundary: *rule}, v: *one, s: {type: i8}}
stages: [kick, {name: drift, writes: v, radius: [0, 1]}, kick]
source: |
  #define TWICE(x) (2 * (x))
  #if 0
  STAGE(unused) {}
  #endif
  real f(real x) { return tan(x) + 'a' + 1e-3f; } // a comment
  STAGE(init) { NEXT(s) = RANDOM(0) < 0.5; }
  STAGE(kick) { NEXT(u) = TWICE(v(-2,0)); }
  STAGE(drift) { NEXT(v) = f(u(0,1)); }
