gridctl_sources = files('check.c', 'common.c', 'drain.c', 'fetch.c', 'jobs.c', 'main.c', 'steer.c', 'submit.c')
gridctl_sources += files('queue.c', 'reserve.c')
gridctl_sources += files('replay.c', 'replay_lines.c', 'replay_load.c', 'replay_log.c')
gridctl_sources += files('topology.c', 'topology_dot.c', 'topology_grid.c', 'topology_json.c', 'topology_text.c')
