/* Trains Spear's policy on generated flows: it first imitates HEFT, then improves by REINFORCE. */
#pragma once

#include "sched/dag/policy.h"

/* The training flows' seeds have this bit, and those of comparisons do not. */
#define TRAINING_SEED_BIT (UINT64_C(1) << 63)

/* Each round is one flow. With 0 rounds the policy only imitates. */
struct policy_net train_policy(uint64_t seed, int64_t rounds);
