# Maths functions of many families, in f32.
# answers: fields 6bfbee5e296da8ef monitor none probes none
shape: [61, 131]
steps: 3
type: f32
fields: {y: {components: 4}}
source: |
  STAGE(update) {
      real x = RANDOM(0) + 0.001, wide = 200 * x - 100;
      NEXT(y)[0] += exp(4 * x) + log(x) + sin(wide);
      NEXT(y)[1] += pow(x, 1.7) + expm1(x) + log1p(x);
      NEXT(y)[2] += cbrt(wide) + cospi(wide) + atan2(wide, x) + erf(x);
      NEXT(y)[3] += lgamma(3 * x) + fmod(wide, x) + hypot(x, 0.5);
  }
