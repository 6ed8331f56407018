#include "board.h"

#include "cli/describe.h"
#include "client/tool.h"
#include "os/clock.h"
#include "os/files.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

/* One more replaces the one that was read longest ago. */
enum { MOST_PANELS = 32 };

#define ROUND_GAP_US (100 * MILLISECOND)
#define READ_LATELY_US (5 * SECOND)
#define PATIENCE_US (3 * SECOND)

struct slot {
    struct topic topic;
    int64_t read_us;
    char *json;
};

struct board {
    struct contact *contact;
    pthread_t thread;
    bool has_thread;
    int stop_fd;
    struct panel panels[MOST_PANELS]; /* the thread's; each follows the slot of its index */
    pthread_mutex_t lock;             /* of all below */
    struct slot slots[MOST_PANELS];
    struct address member;
};

static bool is_same(struct topic a, struct topic b)
{
    return a.job_key == b.job_key && a.field == b.field;
}

static void publish(struct board *board, struct slot *slot, struct topic topic, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | DESCRIBE_JSON_DIGITS);
    json_decref(json);
    pthread_mutex_lock(&board->lock);
    bool is_wanted = is_same(slot->topic, topic);
    free(is_wanted ? slot->json : text);
    if (is_wanted)
        slot->json = text;
    pthread_mutex_unlock(&board->lock);
}

static void tend(struct board *board, size_t index, struct pipeline *pipeline)
{
    struct panel *panel = &board->panels[index];
    pthread_mutex_lock(&board->lock);
    struct slot slot = board->slots[index];
    struct address member = board->member;
    pthread_mutex_unlock(&board->lock);
    if (!slot.topic.job_key || clock_now() > slot.read_us + READ_LATELY_US)
        return;
    if (!is_same(panel->topic, slot.topic) || (!slot.json && panel->still.picture.values)) {
        panel_free(panel);
        *panel = panel_make(slot.topic, board->contact);
    }
    if (clock_now() < panel->due_us)
        return;
    if (*member.text)
        contact_learn(board->contact, member.text);
    json_t *json = panel_refresh(panel, pipeline);
    if (json)
        publish(board, &board->slots[index], slot.topic, json);
}

static void *tend_all(void *context)
{
    struct board *board = context;
    struct pipeline pipeline = {.contact = board->contact};
    struct error error;
    while (contact_sleep(board->contact, ROUND_GAP_US, &error))
        for (size_t i = 0; i < MOST_PANELS; i++)
            tend(board, i, &pipeline);
    pipeline_free(&pipeline);
    return NULL;
}

static bool start_thread(struct board *board, struct error *error)
{
    if (board->stop_fd < 0)
        return error_set(error, EXIT_JOB_FAILED, "cannot make a descriptor: %s", strerror(errno));
    contact_set_patience(board->contact, PATIENCE_US);
    contact_watch(board->contact, -1, board->stop_fd);
    int failure = pthread_create(&board->thread, NULL, tend_all, board);
    board->has_thread = !failure;
    return !failure || error_set(error, EXIT_JOB_FAILED, "cannot start a thread: %s", strerror(failure));
}

struct board *board_start(const char *grid, const char *key_file, struct error *error)
{
    struct board *board = mem_zeroed(1, sizeof *board);
    pthread_mutex_init(&board->lock, NULL);
    board->contact = tool_connect(grid, key_file, error);
    board->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (board->contact && start_thread(board, error))
        return board;
    board_stop(board);
    return NULL;
}

void board_stop(struct board *board)
{
    if (!board)
        return;
    if (board->has_thread) {
        eventfd_write(board->stop_fd, 1);
        pthread_join(board->thread, NULL);
    }
    for (size_t i = 0; i < MOST_PANELS; i++) {
        panel_free(&board->panels[i]);
        free(board->slots[i].json);
    }
    contact_close(board->contact);
    files_close(board->stop_fd);
    pthread_mutex_destroy(&board->lock);
    free(board);
}

void board_learn(struct board *board, struct address member)
{
    pthread_mutex_lock(&board->lock);
    board->member = member;
    pthread_mutex_unlock(&board->lock);
}

static struct slot *slot_for(struct board *board, struct topic topic)
{
    struct slot *oldest = board->slots;
    for (struct slot *slot = board->slots; slot < board->slots + MOST_PANELS; slot++) {
        if (is_same(slot->topic, topic))
            return slot;
        oldest = slot->read_us < oldest->read_us ? slot : oldest;
    }
    free(oldest->json);
    *oldest = (struct slot){.topic = topic};
    return oldest;
}

char *board_read(struct board *board, struct topic topic)
{
    pthread_mutex_lock(&board->lock);
    struct slot *slot = slot_for(board, topic);
    slot->read_us = clock_now();
    char *json = slot->json ? mem_text(slot->json) : NULL;
    pthread_mutex_unlock(&board->lock);
    return json;
}
