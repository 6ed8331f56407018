/* Follows the grammar of a kernel, as far as the engine must to write its checks around the words. It never
 * fails: what is malformed is the compiler's to report. */
#pragma once

#include "compute/codegen/syntax.h"

void grammar_follow(struct syntax *syntax);
