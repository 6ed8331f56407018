/* Acts on a poll of a flow: moves its files, and ends with the flow. */
#pragma once

#include "client/follow.h"

/* The staging must be open. */
enum follow_state follow_flow(struct writers *writers, enum session_goal goal, struct error *error);
