/* Shares a grid's hosts, which are its threads, among jobs: which job each host serves now, and when the
 * others will start.
 *
 *   share.c    reservations set hosts aside, and running jobs keep theirs
 *   rigid.c    jobs that ask for cores are planned by backfill, and get hosts on a lease
 *   loan.c     desktops that no such job fits on run a part of one
 *   elastic.c  the other jobs divide what is left, and take turns if that is too little */
#pragma once

#include "sched/batch/model.h"

void share_plan(struct share_grid *grid);
