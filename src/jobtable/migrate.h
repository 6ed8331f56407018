/* Reads the job records of format 1, in which a job and its dataset were one thing. They have no dataset. */
#pragma once

#include "jobtable/row.h"

void migrate_record(struct job_record *record);
/* The part that needs the spec. */
void migrate_outputs(struct job_row *row);
