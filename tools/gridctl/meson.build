gridctl_sources = files('common.c', 'drain.c', 'fetch.c', 'jobs.c', 'main.c', 'steer.c', 'submit.c')
