/* The life of a worker process: it confines itself, then feeds the node's commands to the engine. */
#pragma once

/* Call first in main. If this process was started as a worker, it does that job and never returns. */
void serve_if_worker(int argc, char **argv);
