# Maxwell's equations on Yee's grid: several stages and fields.
# answers: fields f374b2871f9c166e monitor none probes none
shape: [48, 48, 48]
steps: 15
radius: 1
boundary: 0
fields: {ei: {}, ej: {}, ek: {}, hi: {}, hj: {}, hk: {}}
stages:
  - {name: magnetic, writes: [hi, hj, hk]}
  - {name: electric, writes: [ei, ej, ek]}
source: |
  real ripple(int i, int j, int k) { return (real)((3 * i + 5 * j + 11 * k + i % 16 * (j % 16)) % 16) / 16; }

  #define CURL_I(fj, fk, d) ((fk(0,d,0) - fk(0,0,0)) - (fj(0,0,d) - fj(0,0,0)))
  #define CURL_J(fk, fi, d) ((fi(0,0,d) - fi(0,0,0)) - (fk(d,0,0) - fk(0,0,0)))
  #define CURL_K(fi, fj, d) ((fj(d,0,0) - fj(0,0,0)) - (fi(0,d,0) - fi(0,0,0)))

  STAGE(init)
  {
      NEXT(ei) = ripple(I, J, K);
      NEXT(ej) = ripple(J, K, I);
  }

  STAGE(magnetic)
  {
      NEXT(hi) = hi(0,0,0) - 0.5 * CURL_I(ej, ek, 1);
      NEXT(hj) = hj(0,0,0) - 0.5 * CURL_J(ek, ei, 1);
      NEXT(hk) = hk(0,0,0) - 0.5 * CURL_K(ei, ej, 1);
  }

  STAGE(electric)
  {
      NEXT(ei) = ei(0,0,0) - 0.5 * CURL_I(hj, hk, -1);
      NEXT(ej) = ej(0,0,0) - 0.5 * CURL_J(hk, hi, -1);
      NEXT(ek) = ek(0,0,0) - 0.5 * CURL_K(hi, hj, -1);
  }
