# Prometheus rules for one grid. Each takes the scraped members together, so it does not matter which of them
# is the root, or whether any is.
groups:
  - name: gridnode
    rules:
      - alert: GridDown
        expr: absent(gridnode_root_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No scraped member answers and can reach a root.
      - alert: GridSplit
        expr: count(count by (node) (gridnode_root_info)) > 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The scraped members follow different roots.
      - alert: GridNodeDown
        expr: max by (node) (gridnode_node_down_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has been lost for an hour."
      - alert: GridDiskFull
        expr: max by (node) (gridnode_node_disk_used_bytes / (gridnode_node_disk_used_bytes + gridnode_node_disk_free_bytes)) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has used 90% of its room."
      - alert: GridJobStuck
        expr: max by (id, owner) (gridnode_job_state{state="waiting"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.id }} cannot go on."
      - alert: GridJobRollsBack
        expr: max by (id, owner) (increase(gridnode_job_rollbacks_total[1h])) > 3.5
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.id }} keeps losing nodes."
      - alert: GridQueueSlow
        expr: max(gridnode_queue_longest_wait_seconds) > 86400
        labels: {severity: warning}
        annotations:
          summary: A job has been queued for a day.
