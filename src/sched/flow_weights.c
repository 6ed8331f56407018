#include "sched/flow_policy.h"
const struct policy_net POLICY_TRAINED = {.inputs = {{1}, {1}}, .outputs = {-5}};
