# An exact sum of terms of all sizes, a minimum, a maximum, a scalar that they feed, and probes.
# answers: fields 5fd14d3e88e60471 monitor 49d599f1179f299f probes 0ed48391cb079550
shape: [199, 311]
steps: 13
radius: 1
boundary: 0
fields: {u: {}}
scalars: {t: 1}
monitor: {every: 5, values: {high: max, low: min, total: sum}}
output:
  probes:
    spots: {field: u, points: [[0, 0], [198, 310], [77, 130]], every: 4}
source: |
  STAGE(init) { NEXT(u) = RANDOM(0) - 0.5; }
  STAGE(update) { NEXT(u) = 0.3 * (u(-1,0) + u(0,1) - u(1,-1)) + 0.01 * t; }
  STAGE(control) { NEXT(t) = 0.5 * t + MONITOR(high); }
  STAGE(monitor) {
      real square = u(0,0) * u(0,0);
      REDUCE(total, u(0,0) * square * square);
      if (I > J)
          REDUCE(low, u(0,0));
      REDUCE(high, u(0,0) - u(0,1));
  }
