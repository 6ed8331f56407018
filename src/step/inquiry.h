/* Finds out whether a device has computed its sample rightly, and if not, who is wrong. It keeps the sample's
 * cells, and has one device after another compute them again until their digests settle the matter. */
#pragma once

#include "step/script.h"

/* The other devices, this one, and the others again. */
enum { INQUIRY_HEARINGS = 2 * AUDIT_JUDGES + 1 };

struct testimony {
    struct subdomain by;
    uint64_t digest;
};

/* Starts zeroed. */
struct inquiry {
    uint64_t tag; /* of the audit; 0 if there is none */
    struct range steps;
    int64_t memory;
    struct pool pool; /* of the pieces' commands */
    VEC(struct evidence_piece) pieces;
    struct subdomain judges[INQUIRY_HEARINGS];
    size_t judges_asked;
    uint64_t request; /* that is not answered yet, or 0 */
    int64_t asked_at;
    struct testimony testimonies[1 + INQUIRY_HEARINGS]; /* the first is the frame's own result */
    size_t testimonies_count;
};

struct finding {
    enum { FINDING_OPEN, FINDING_NO_FAULT, FINDING_WRONG, FINDING_DISPUTE } kind;
    struct subdomain accused; /* the device that is wrong, or the other one in a dispute */
    bool is_unheard;          /* no device had the room or the time to compute the sample again */
};

void inquiry_free(struct inquiry *inquiry);
/* The answer to an OPERATION_EVIDENCE. A new sample replaces one that is not settled. */
void inquiry_add(struct inquiry *inquiry, const struct script *script, const struct work *work,
                 const struct work_done *done, struct buf *bulk);
/* Ignores what it did not ask for. */
void inquiry_on_opinion(struct inquiry *inquiry, const struct opinion *opinion);
/* Unless the finding is open, the caller frees the inquiry. */
struct finding inquiry_advance(struct inquiry *inquiry, struct peers *peers, uint64_t attempt);
