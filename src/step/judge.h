/* Has a device's worker compute samples again, aside from its own blocks, for whichever device asks. */
#pragma once

#include "step/state.h"

/* The packet is a MSG_EVIDENCE for this device. */
void judge_on_evidence(struct stepper *stepper, const struct packet *packet, const struct evidence *evidence);
/* To an OPERATION_OPINION. */
void judge_on_answer(struct stepper *stepper, const struct operation *operation,
                     const struct work_done *done);
