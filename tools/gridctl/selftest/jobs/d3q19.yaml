# Lattice Boltzmann flow: large cells, with components.
# answers: fields 1a343df6f7cabece monitor none probes none
shape: [48, 48, 48]
steps: 7
radius: 1
boundary: 0.001
fields: {f: {components: 19}}
source: |
  real ripple(int i, int j, int k) { return (real)((3 * i + 5 * j + 11 * k + i % 16 * (j % 16)) % 16) / 16; }

  constant int CI[19] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0};
  constant int CJ[19] = {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1};
  constant int CK[19] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1};

  #define WEIGHT(q) (q == 0 ? 1.0 / 3 : q <= 6 ? 1.0 / 18 : 1.0 / 36)

  STAGE(init)
  {
      for (int q = 0; q < 19; q++)
          NEXT(f)[q] = 0.1 * WEIGHT(q) * ripple(I, J, K);
  }

  STAGE(update)
  {
      real excess = 0, ui = 0, uj = 0, uk = 0, arrived[19];
      for (int q = 0; q < 19; q++) {
          arrived[q] = f(-CI[q], -CJ[q], -CK[q], q);
          excess += arrived[q];
          ui += CI[q] * arrived[q];
          uj += CJ[q] * arrived[q];
          uk += CK[q] * arrived[q];
      }
      real base = excess - 1.5 * (ui * ui + uj * uj + uk * uk);
      for (int q = 0; q < 19; q++) {
          real along = CI[q] * ui + CJ[q] * uj + CK[q] * uk;
          NEXT(f)[q] = arrived[q] + 1.2 * (WEIGHT(q) * (base + along * (3 + 4.5 * along)) - arrived[q]);
      }
  }
