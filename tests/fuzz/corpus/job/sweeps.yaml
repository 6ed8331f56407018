tasks:
  - {name: job, run: echo, outputs: [j.yaml]}
  - name: run-$sweep
    job: j.yaml
    sweep: {a: {from: 0.3, to: -0.1, by: -0.2}, b: {from: 1e-3, to: 10, count: 3, scale: log}}
    set: {params.a: $a, params.b: $b}
    outputs: [$sweep/u.npy]
  - {name: "${sweep}", run: echo, sweep: {c: {from: 0, to: 1, count: 4}, d: [a/b, a_b, "=1,2"]}}
