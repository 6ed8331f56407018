/* What tells builds of one release apart, from tools/build-id. It is an object of its own, so that a commit
 * recompiles nothing else. */
#pragma once

extern const char BUILD_ID[];
