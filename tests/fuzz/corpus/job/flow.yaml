policy: heft
needs: {cores: 2, deadline: +2h, budget: 3}
output: {dir: out}
tasks:
  - {name: mesh, run: echo, outputs: [u0.npy], time: {lab: 1h, default: 10m}, retries: 2}
  - name: solve
    run: cat u0.npy
    cores: 2
    sweep: {alpha: [0.05, 0.1], n: {from: 1, to: 4, by: 2}}
    inputs: [u0.npy]
    outputs: ["a-$alpha-${n}/u.npy"]
  - {name: job, run: echo, outputs: [j.yaml]}
  - {name: sim, job: j.yaml, set: {params.a: 2}, outputs: [v.npy]}
  - {name: report, run: ls, inputs: [a-*/u.npy], outputs: [report.txt]}
