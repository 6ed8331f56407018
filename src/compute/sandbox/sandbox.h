/* The confinement of a worker or a command: no network, no other processes, and no files but its own and the
 * system's libraries and devices. docs/security.md says what that does and does not cover. */
#pragma once

#include "base/codec.h"
#include "base/error.h"

// clang-format off
/* What a node hides and opens. Paths are absolute, and the first two have no links in them. Any may be empty. */
#define SANDBOX_POLICY_FIELDS(X) \
    X(1, TEXT, key_path) \
    X(2, TEXT, state_path) \
    X(3, TEXTS, readable)  /* by commands */ \
    X(4, TEXTS, writable) \
    X(5, TEXTS, variables) /* more names that a clean environment keeps */
CODEC_STRUCT(sandbox_policy, SANDBOX_POLICY_FIELDS);
// clang-format on

/* Confines this process and all that it starts, for good. It must have one thread. Returns a line of warning
 * for each part that is not in force, or "". */
const char *sandbox_enter(const char *cache, const struct sandbox_policy *policy, struct pool *pool);

/* The same for a command, which may use the paths of `own`, a list that ends with NULL, and the GPUs only
 * with `has_gpus`. Returns the descriptor for sandbox_answer_chmod; or -1 if any part is missing, and then
 * the command must not run. */
int sandbox_enter_command(const char *const *own, bool has_gpus, const struct sandbox_policy *policy,
                          struct error *error);
/* In the process that started the command, when that descriptor is readable. Landlock does not govern modes,
 * so a command has them changed from outside, and only below `folder`. */
void sandbox_answer_chmod(int listener, const char *folder);
/* Why this machine cannot confine in full, or "". It tries, in a child. */
const char *sandbox_find_gap(struct pool *pool);

/* Of the node's variables, those that programs and drivers need, as a list that ends with NULL. */
char **sandbox_environment(const struct sandbox_policy *policy, struct pool *pool);

/* The parts, by Landlock and by seccomp. All set errno on failure. */
bool sandbox_confine_files(const char *cache, const struct sandbox_policy *policy);
bool sandbox_confine_command_files(const char *const *own, bool has_gpus,
                                   const struct sandbox_policy *policy);
bool sandbox_confine_calls(void);
/* Returns the listener, or -1. */
int sandbox_confine_command_calls(void);
/* Whether Landlock can keep a command's signals among its own processes. */
bool sandbox_scopes_signals(void);

/* Lists of paths by which a site points at drivers that are elsewhere. */
#define SANDBOX_DRIVER_VARIABLES "OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES"

typedef VEC(const char *) sandbox_paths;

/* Those under which the OpenCL loader and its drivers are installed. The caller frees the vector. */
sandbox_paths sandbox_find_prefixes(struct pool *pool);
