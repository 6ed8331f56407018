gridctl_sources = files('check.c', 'common.c', 'drain.c', 'fetch.c', 'jobs.c', 'main.c', 'steer.c', 'submit.c')
