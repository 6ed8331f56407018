# Bytes, signed bytes and integers, with their division, and RANDOM in each step.
# answers: fields 704930d53a110794 monitor none probes none
shape: [211, 307]
steps: 11
radius: 1
boundary: clamp
seed: 7
fields: {alive: {type: u8}, spin: {type: i8}, tally: {type: i32}}
source: |
  STAGE(init) { NEXT(alive) = RANDOM(0) < 0.375; }
  STAGE(update) {
      int around = -alive(0,0);
      for (int i = -1; i <= 1; i++)
          for (int j = -1; j <= 1; j++)
              around += alive(i,j);
      NEXT(alive) = around == 3 || (around == 2 && alive(0,0));
      NEXT(spin) = (spin(0,1) + spin(-1,0)) / 4 + (int)(64 * RANDOM(2)) - 32;
      NEXT(tally) = (31 * tally(1,0) + 1000 * spin(0,0)) % 1000003 / (1 + around);
  }
