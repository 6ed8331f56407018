# Division, square roots and denormal numbers in f32, on one axis.
# answers: fields 6c5b6d0f702a085e monitor none probes none
shape: [100003]
steps: 11
radius: 1
boundary: reflect
fields: {tiny: {}, u: {}}
source: |
  STAGE(init) { NEXT(u) = 0.5 + RANDOM(0); }
  STAGE(update) {
      NEXT(u) = sqrt(u(-1) + RANDOM(0)) / (0.25 + u(1));
      NEXT(tiny) = 0.5 * tiny(1) + 1e-38 * u(0) / (3 + u(-1));
  }
