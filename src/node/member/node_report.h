/* What a node tells the root about itself: its devices, disk, link and availability. Small changes are not
 * sent. */
#pragma once

#include "node/member/runtime.h"

/* After runtime_advance, on a member. It also sends all else that has gathered for the parent. */
void node_report_advance(struct runtime *runtime);
