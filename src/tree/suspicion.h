/* The root checks accusations. It calls the suspect itself, and drops it only if it does not answer either.
 * If both ends of a broken link are alive, one of them is quarantined: kept out of the tree for a while. */
#pragma once

#include "tree/builder.h"
#include "tree/detector.h"

struct suspicion {
    struct peers *peers;
    struct detector *detector;
    struct builder *builder;
    VEC(struct accusation) accusations;
    VEC(struct quarantine) quarantines;
};

void suspicion_free(struct suspicion *suspicion);
void suspicion_on_accuse(struct suspicion *suspicion, uint64_t accuser, uint64_t accused);
/* Within each round of the detector. */
void suspicion_check(struct suspicion *suspicion);
/* Whether the node is accused, or overdue. */
bool suspicion_has(const struct suspicion *suspicion, uint64_t id);
/* NULL unless the node at that address must wait before it joins again. */
const char *suspicion_why_quarantined(const struct suspicion *suspicion, const char *address);
