/* When a job's devices audit each other, and with how large a sample, so that it costs the job at most 2% of
 * its time. The devices settle each audit among themselves (step/inquiry.h). */
#pragma once

#include "root/simulation/balance.h"

/* Starts zeroed but for the first two. Times count as the record's `stepping_us` does. */
struct audits {
    const struct attempt *attempt;
    const struct balance *balance;
    int64_t paid_at;  /* when the audits so far will have cost only their share; 0 before the first look */
    int64_t look_at;  /* when the next may be due */
    bool has_audited; /* so the workers have loaded the kernel for that */

    struct audit_order order; /* of the one that is due or under way */
    struct subdomain spares[2];
    double unmeasured_us; /* what it costs beside the workers' time */
    enum { AUDIT_NONE, AUDIT_DUE, AUDIT_UNDER_WAY } phase;
    int64_t due_step, window;
    int64_t given_up_at; /* on the member's clock; 0 until that window is done */
    VEC(struct subdomain) awaited;
    int64_t longest_us; /* that any of the others has spent */
    bool has_gap;       /* a sample of theirs was not computed again, so the audit does not count */
    bool has_told_gap;
};

void audits_free(struct audits *audits);
/* As an attempt ends. */
void audits_end(struct audits *audits);
void audits_advance(struct audits *audits);
/* An audit has the memory of a checkpoint, so the two take turns. Whether a checkpoint must wait. */
bool audits_need_memory(const struct audits *audits);
/* Has the window begin with an audit, if one is due. */
void audits_on_window(struct audits *audits, struct window *window);
/* Before the attempt counts it in. */
void audits_on_window_done(struct audits *audits, const struct window *window);
