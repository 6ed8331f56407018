/* What must hold where jobs share a node. */
#pragma once

#include "world/world.h"

/* No device has more threads at work, or more memory given out, than it lends. */
void seat_audit_on_step(const struct machine *machine);
