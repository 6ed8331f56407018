/* The bounds on a packet. A larger one is neither sent nor accepted. */
#pragma once

#include <stdint.h>

#define NET_MAX_BODY_BYTES ((int64_t)1 << 28)
#define NET_MAX_BULK_BYTES ((int64_t)1 << 32)
