name: study
tasks:
  # Its output is stored as a chunk. The next one is small enough to travel with the task's outcome.
  - {name: large, run: 'echo large >>"$TRACE"; seq 200 >large.txt', outputs: [large.txt]}
  - {name: small, run: 'echo small >>"$TRACE"; wc -l <large.txt >small.txt', inputs: [large.txt], outputs: [small.txt]}
  - name: last
    run: 'echo last >>"$TRACE"; sleep "${DELAY:-0}"; cat large.txt small.txt >last.txt'
    inputs: [large.txt, small.txt]
    outputs: [last.txt]
