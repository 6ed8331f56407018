# Three unequal clusters, for `gridctl replay FLOW --sites examples/sites.yaml`. docs/slurm.md adds pilots.
sites:
  - {name: campus, cores: 4, speed: 1.0, queue_wait: 0, bandwidth: 125e6}
  - {name: centre, cores: 8, speed: 2.0, queue_wait: 5, bandwidth: 50e6}
  - {name: annex, cores: 6, speed: 0.5, queue_wait: 1, bandwidth: 12e6}
