shape: [40]
steps: 3
radius: 2
boundary: periodic
fields: {u: {}, u1: {}}
scalars: {dt: 0.1}
stages: [{name: first, writes: [u1]}, {name: second, writes: [u]}]
source: |
  real flux(FIELD f) { return f(1) - f(0) + RANDOM(0); }
  real rhs(const FIELD f) { return dt * (flux(f) - flux(SHIFT(f, -1))); }
  STAGE(first) { NEXT(u1) = u(0) + rhs(u); }
  STAGE(second) { NEXT(u) = 0.5 * (u(0) + u1(0) + rhs(u1)); }
