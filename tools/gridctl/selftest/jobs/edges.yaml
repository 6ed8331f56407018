# Each boundary rule, at faces, edges and corners, on a shape that nothing divides.
# answers: fields e2c1c02e9ddf58b9 monitor none probes none
shape: [37, 43, 53]
steps: 11
radius: [1, 1, 2]
seed: 1099511627793
fields:
  a: {boundary: [periodic, [clamp, reflect], [symmetric, 1.5]]}
  b: {boundary: [periodic, [-2, symmetric], [reflect, clamp]]}
source: |
  STAGE(init) {
      NEXT(a) = RANDOM(0);
      NEXT(b) = RANDOM(1);
  }
  STAGE(update) {
      NEXT(a) = 0.25 * (a(-1,-1,-2) + a(1,1,2) + b(0,1,-1) + b(0,-1,1));
      NEXT(b) = 0.25 * (b(1,-1,-2) + b(-1,1,2) + a(0,-1,1) - a(0,1,-1));
  }
