#include "client/options.h"

#include "base/shell_word.h"

struct grid_words session_grid_words(const struct session_options *options, const char *output_dir)
{
    struct pool pool = {0};
    struct grid_words words;
    /* A task's messages are read on another machine. */
    snprintf(words.text, sizeof words.text, "%s%s%s", shell_option("--output", output_dir, &pool),
             shell_option("--grid", options->task ? NULL : options->grid, &pool),
             shell_option("--key", options->key_file, &pool));
    pool_free(&pool);
    return words;
}
