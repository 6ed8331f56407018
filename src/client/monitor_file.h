/* monitor.csv, which grows by whole rows and has each row once, however often its writer is restarted. */
#pragma once

#include "client/folder.h"
#include "job/plan.h"
#include "proto/record.h"

struct monitor_file;

/* Keeps the rows that are there, up to the first that is torn, out of turn, or not due by this plan. Rows
 * before `due_from` are from an earlier plan, and stay as they are. */
struct monitor_file *monitor_file_open(const struct folder *folder, const struct plan *plan, int64_t due_from,
                                       struct error *error);
void monitor_file_close(struct monitor_file *file);

/* It has all rows before this step. */
int64_t monitor_file_reach(const struct monitor_file *file);
/* Passes over rows that it has, or that are not due. */
bool monitor_file_add(struct monitor_file *file, const struct row *row, struct error *error);
/* Puts the added rows on disk. */
bool monitor_file_flush(struct monitor_file *file, struct error *error);
