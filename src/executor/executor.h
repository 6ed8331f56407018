/* An executor: this program started again by a node, to run one attempt at a task at a time. It ends that
 * attempt's processes if the node dies. */
#pragma once

/* A program that has an executor pool calls this first. It returns unless this process is an executor, or the
 * reader of one. */
void executor_enter(int argc, char **argv);
