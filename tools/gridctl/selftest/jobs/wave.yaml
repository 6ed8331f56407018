# Sound, to the eighth order: a wide stencil and a constant field.
# answers: fields 49b2430200433b86 monitor none probes none
shape: [48, 48, 48]
steps: 4
radius: 4
boundary: 0
fields: {before: {}, courant2: {constant: true}, u: {}}
source: |
  real ripple(int i, int j, int k) { return (real)((3 * i + 5 * j + 11 * k + i % 16 * (j % 16)) % 16) / 16; }

  constant real WEIGHT[5] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};

  STAGE(init)
  {
      NEXT(u) = NEXT(before) = ripple(I, J, K);
      NEXT(courant2) = 0.05 + 0.1 * ripple(K, J, I);
  }

  STAGE(update)
  {
      real curve = 3 * WEIGHT[0] * u(0,0,0);
      for (int d = 1; d <= 4; d++)
          curve += WEIGHT[d] * (u(-d,0,0) + u(d,0,0) + u(0,-d,0) + u(0,d,0) + u(0,0,-d) + u(0,0,d));
      NEXT(u) = 2 * u(0,0,0) - before(0,0,0) + courant2(0,0,0) * curve;
      NEXT(before) = u(0,0,0);
  }
