illustrative: true # delete this line once the figures are from your own quotes and measurements
interconnects:
  - name: fast-ethernet
    gigabits: 0.1
    latency_us: 80
    hop_us: 10
    switch_ports: 24
    node_ports: 1
    adapter_cost: 5
    port_cost: 3
    cable_cost: 2
    topologies: [tree]
