# Seven-point heat.
# answers: fields e3cdc40eafb5184c monitor none probes none
shape: [48, 48, 48]
steps: 15
radius: 1
boundary: 1
fields: {u: {}}
source: |
  real ripple(int i, int j, int k) { return (real)((3 * i + 5 * j + 11 * k + i % 16 * (j % 16)) % 16) / 16; }

  STAGE(init) { NEXT(u) = 1 + ripple(I, J, K); }
  STAGE(update) {
      NEXT(u) = 0.4 * u(0,0,0) + 0.1 * (u(-1,0,0) + u(1,0,0) + u(0,-1,0) + u(0,1,0) + u(0,0,-1) + u(0,0,1));
  }
