needs: {cores: 4, gpus: 1, memory: 2G, zone: lab}
tasks:
  - {name: train, run: "true", gpus: 1, memory: 512M, zone: lab}
  - {name: plot, run: "true", needs: {cores: 2, memory: 1G}}
