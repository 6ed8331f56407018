typedef struct { real w[3]; int2 at; } pair;
union bits { float x; uint y; };
enum { LOW = 1, HIGH = LOW << 2 };
constant real weights[2][2] = {{0.5, 1e-3f}, {0x1p4, M_PI}};
real flux(FIELD g) { return g(0, 1) / (1 + a) - g(0, 0); }
static inline void fill(real *out, const int count) { for (int i = 0; i < count; i++) *(out + i) = exp(u(0, i % 2)); }
STAGE(init) { NEXT(u) = RANDOM(0) * COORD(1); }
STAGE(update) {
    pair p = {.at = (int2)(I, J)}, *q = &p;
    real row[n + 1];
    fill(row, sizeof row / sizeof *row);
    float4 v = vload4(0, row);
    switch (f(0, 0, 1) % n) { case LOW: q->w[I & 1] /= v.s0; break; default: goto end; }
    do p.at.x--; while (p.at.x > 0 && !(t < 1));
    for (int c = 0; c < 3; ++c) NEXT(f)[c] += c ? f(-1, c - 1, c) / (int)weights[c & 1][0] : '\n';
end:
    NEXT(u) = flux(SHIFT(u, 1, 0)) - flux(u) + sqrt(row[J % 3]);
}
STAGE(control) { NEXT(t) = t + 1. / 4; }
