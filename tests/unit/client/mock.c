#include "mock.h"

#include "base/random.h"
#include "base/units.h"
#include "mock_data.h"
#include "net/net.h"
#include "os/files.h"
#include "unit.h"

#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RUN = 99,
    FANOUT = 3,
    JOURNAL_CHUNK_STEPS = 7,
    SHORT_CHUNK_BLOCKS = 37, /* real chunks also end where the plan cannot foresee */
};

/* One member, while it answers one request. */
struct member {
    struct mock *mock;
    int index;
    struct net *net;
    uint64_t route, tag;
    struct pool pool;
    const struct plan *plan; /* NULL before a job is submitted */
};

static void answer(struct member *member, enum message_type type, void *body, struct buf *bulk)
{
    memcpy(body, &member->tag, sizeof member->tag);
    struct packet packet = packet_make(type, body, bulk);
    net_reply(member->net, member->route, &packet);
    packet_unref(&packet);
    buf_unref(bulk);
}

static void load_plan(struct member *member)
{
    const struct mock *mock = member->mock;
    if (mock->spec_bytes)
        member->plan =
            plan_make(codec_decode(&job_codec, mock->spec, mock->spec_bytes, &member->pool), &member->pool);
}

static struct job_status job_status(const struct member *member)
{
    static struct credit credits[] = {{"n0", 3e9}, {"n1", 1e20}};
    const struct mock *mock = member->mock;
    struct job_record record = {.job_key = RUN,
                                .dataset = RUN,
                                .is_proven = true,
                                .spec_hash = hash_bytes(mock->spec, mock->spec_bytes),
                                .id = MOCK_JOB_ID,
                                .name = member->plan->job->name,
                                .owner = "ada",
                                .state = mock->state,
                                .step = mock->step,
                                .steps = member->plan->job->steps,
                                .checkpoint_step = mock->step ? mock->step - mock->checkpoint_lag : -1,
                                .fetched_to = mock->fetched_to,
                                .fetched = mock->fetched,
                                .rollbacks = 2,
                                .stepping_us = 1500 * MILLISECOND,
                                .traffic = {1, 2, 3},
                                .credits = credits,
                                .credits_count = COUNT_OF(credits)};
    if (mock->is_spoiled) {
        static uint64_t spoiled = RUN;
        record.spoiled = &spoiled;
        record.spoiled_count = 1;
        record.dataset = RUN + 1;
        record.checkpoint_step = -1;
    }
    if (mock->state == JOB_FAILED) {
        record.reason = "u is NaN at [3, 4]";
        record.exit_code = EXIT_JOB_FAILED;
    }
    return (struct job_status){record,
                               8.8e9,
                               .has_eta = mock->state == JOB_RUNNING,
                               .eta_s = 58,
                               .eta_low_s = 51,
                               .eta_high_s = 70,
                               .may_end_sooner = member->plan->job->monitor.has_until,
                               .expected_steps = mock->expected_steps};
}

static void vary(struct node_status *status, size_t n)
{
    static const char *const zones[] = {"lab", "office", "rack2", "rack10"};
    status->node.zone = zones[n % COUNT_OF(zones)];
    status->busy = 0.5 + 0.01 * (double)(n * 7 % 30);
    status->cells = 400 * (int64_t)(n % 5 + 1);
    if (n % 10 == 9) {
        status->state = n == 59 ? "barred" : n % 20 == 9 ? "away" : "idle";
        status->reason = n == 59 ? "it computed <b>wrongly</b>" : "";
        status->cells = 0;
    }
    if (n == 59)
        status->node.name = "<img src=x>";
}

static void on_status(struct member *member)
{
    static struct device devices[] = {{.name = "pthread-x86", .threads = 8},
                                      {.index = 1, .name = "Big GPU", .is_gpu = true}};
    static struct logged_event events[] = {{90 * SECOND, "n1 joined"},
                                           {2 * SECOND, "caf\u00e9 \033[31m was lost"}};
    const struct mock *mock = member->mock;
    size_t count = MOCK_MEMBERS + mock->extra_nodes;
    struct node_status *nodes = pool_alloc(&member->pool, count, sizeof *nodes);
    for (size_t i = 0; i < count; i++) {
        size_t n = i < MOCK_MEMBERS ? (i + (size_t)mock->root) % MOCK_MEMBERS : i;
        struct node node = {i + 1,
                            i ? (i - 1) / FANOUT + 1 : 0,
                            pool_format(&member->pool, "n%zu", n),
                            mock->addresses[n % MOCK_MEMBERS].text,
                            "lab",
                            .job_key = RUN,
                            .weight = 1e9 * (double)(n % 5 + 1),
                            .version = GRID_VERSION};
        nodes[i] = (struct node_status){node,
                                        "working",
                                        .cells = 1000,
                                        .devices = devices,
                                        .devices_count = 1 + n % 2,
                                        .busy = n == 1 ? 0.99 : 0.6};
        if (mock->is_varied && i >= MOCK_MEMBERS)
            vary(&nodes[i], n);
    }
    struct job_status job = member->plan ? job_status(member) : (struct job_status){0};
    struct status status = {0,    member->index == mock->root, 1,      nodes,           count,
                            &job, member->plan != NULL,        events, COUNT_OF(events)};
    answer(member, MSG_STATUS, &status, NULL);
}

static void on_submit(struct member *member, const struct buf *spec)
{
    struct mock *mock = member->mock;
    memcpy(mock->spec, spec->data, spec->size);
    mock->spec_bytes = spec->size;
    mock->state = JOB_RUNNING;
    mock->fetched = false;
    load_plan(member);
    answer(member, MSG_SUBMITTED, &(struct submitted){0, job_status(member).record}, NULL);
}

static void advance(struct member *member)
{
    struct mock *mock = member->mock;
    int64_t steps = mock->ends_at ? mock->ends_at : member->plan->job->steps;
    mock->step = min64(mock->step + mock->stride, mock->hold_at ? mock->hold_at : steps);
    if (mock->step == steps)
        mock->state = JOB_DONE;
    if (mock->fail_at && mock->step >= mock->fail_at)
        mock->state = JOB_FAILED;
    if (mock->hold_at && mock->step == mock->hold_at)
        eventfd_write(mock->interrupt_fd, 1);
    if (mock->root_dies_at && mock->step >= mock->root_dies_at) {
        mock->root_dies_at = 0;
        mock->root = (mock->root + 1) % MOCK_MEMBERS;
        raise(SIGKILL);
    }
}

static void on_poll(struct member *member, const struct poll *poll)
{
    struct mock *mock = member->mock;
    const struct plan *plan = member->plan;
    struct place wanted = {2, mock->addresses[1].text, {mock->input_blocks, plan->layout.blocks}};
    bool wants_input = plan->input.cell_bytes && range_length(wanted.blocks);
    if (!wants_input && mock->state == JOB_RUNNING)
        advance(member);
    mock->fetched_to = max64(mock->fetched_to, poll->fetched_to);
    mock->fetched |= poll->fetched;
    const char *members[] = {mock->addresses[0].text, mock->addresses[1].text, mock->addresses[2].text};
    struct news news = {0,       job_status(member), wants_input ? 0 : mock->step + 1, &wanted, wants_input,
                        members, MOCK_MEMBERS};
    bool has_spec = poll->spec_hash == news.job.record.spec_hash;
    answer(member, MSG_NEWS, &news, has_spec ? NULL : buf_copy(mock->spec, mock->spec_bytes));
}

static void on_put(struct member *member, const struct put *put, const struct buf *chunk)
{
    struct mock *mock = member->mock;
    struct buf *expected = mock_chunk(member->plan, &member->plan->input, put->blocks, 0);
    mock->wrong_inputs += chunk->size != expected->size ||
                          memcmp(chunk->data, expected->data, chunk->size) != 0 ||
                          !range_equal(put->blocks, plan_first_chunk(&member->plan->input, put->blocks));
    buf_unref(expected);
    bool ok = !atomic_exchange(&mock->refuses_put, false);
    if (ok && put->blocks.begin == mock->input_blocks)
        mock->input_blocks = put->blocks.end;
    answer(member, MSG_STORED, &(struct stored){0, ok, ok ? "" : "the disk is full"}, NULL);
}

/* An array is cut in three. Each part has a copy on the next member. */
static struct range part_of(const struct member *member, struct array_key array, int part)
{
    const struct mock *mock = member->mock;
    if (array.series == member->plan->journal_id)
        return (struct range){mock->dropped_before, mock->step + 1};
    int64_t blocks =
        array.step < mock->dropped_before || array.step > mock->step ? 0 : member->plan->layout.blocks;
    return (struct range){blocks * part / MOCK_MEMBERS, blocks * (part + 1) / MOCK_MEMBERS};
}

static void on_locate(struct member *member, const struct locate *locate)
{
    struct place places[2 * MOCK_MEMBERS];
    for (int i = 0; i < 2 * MOCK_MEMBERS; i++) {
        int holder = (i / 2 + i % 2) % MOCK_MEMBERS;
        places[i] =
            (struct place){1, member->mock->addresses[holder].text, part_of(member, locate->array, i / 2)};
    }
    answer(member, MSG_LOCATED, &(struct located){0, places, COUNT_OF(places)}, NULL);
}

static struct range aligned(int64_t at, int64_t length)
{
    return (struct range){at - at % length, next_multiple(at, length)};
}

static void on_get(struct member *member, const struct get *get)
{
    struct mock *mock = member->mock;
    if (--mock->dies_at_get[member->index] == 0)
        raise(SIGKILL);
    mock->gets++;
    mock->is_spoiled |= mock->is_spoiled_by_get;
    struct range held = part_of(member, get->array, member->index);
    if (!range_has(held, get->block))
        held = part_of(member, get->array, (member->index + MOCK_MEMBERS - 1) % MOCK_MEMBERS);
    const struct series *series = plan_series(member->plan, get->array.series);
    struct chunk chunk = {0};
    struct buf *bulk = NULL;
    if (mock->is_spoiled)
        held = (struct range){0};
    if (range_has(held, get->block) && series) {
        chunk.blocks = range_intersect(held, range_intersect(aligned(get->block, series->chunk_blocks),
                                                             aligned(get->block, SHORT_CHUNK_BLOCKS)));
        bulk = mock_chunk(member->plan, series, chunk.blocks, get->array.step);
    } else if (range_has(held, get->block)) {
        chunk.blocks = range_intersect(held, aligned(get->block, JOURNAL_CHUNK_STEPS));
        bulk = mock_journal(member->plan, chunk.blocks);
    }
    if (buf_size(bulk) && mock->damages[member->index])
        bulk->size--;
    answer(member, MSG_CHUNK, &chunk, bulk);
}

static void on_command(struct member *member, const struct command *command)
{
    static const enum job_state states[] = {JOB_PAUSED, JOB_RUNNING, JOB_CANCELLED, JOB_FORGOTTEN};
    struct command_done command_done = {0};
    if (command->verb != COMMAND_DRAIN) {
        member->mock->state = states[command->verb];
        command_done.record = job_status(member).record;
    } else if (command->node[1] - '0' == member->index) {
        member->mock->root = (member->index + 1) % MOCK_MEMBERS;
        raise(SIGKILL);
    }
    answer(member, MSG_COMMAND_DONE, &command_done, NULL);
}

static bool names_no_job(const struct member *member, int64_t type, const void *body)
{
    const struct poll *poll = type == MSG_POLL ? body : NULL;
    const struct command *command = type == MSG_COMMAND ? body : NULL;
    if (poll)
        return !member->plan || (!poll->job.job_key && poll->job.id != MOCK_JOB_ID);
    return command && command->verb != COMMAND_DRAIN &&
           (!member->plan || (!command->job.job_key && command->job.id != MOCK_JOB_ID));
}

static void dispatch(struct member *member, const struct packet *packet)
{
    struct mock *mock = member->mock;
    int64_t type = packet->header.type;
    void *body = packet_open(packet, &member->pool);
    memcpy(&member->tag, body, sizeof member->tag);
    load_plan(member);
    if (type == MSG_STATUS_REQUEST)
        on_status(member);
    else if (type == MSG_GET)
        on_get(member, body);
    else if (type == MSG_PUT)
        on_put(member, body, packet->bulk);
    else if (member->index != mock->root)
        answer(member, MSG_REDIRECT, &(struct redirect){0, mock->addresses[mock->root].text}, NULL);
    else if (mock->laters > 0 && mock->laters--)
        answer(member, MSG_LATER, &(struct later){0}, NULL);
    else if (names_no_job(member, type, body))
        answer(member, MSG_REFUSAL, &(struct refusal){0, EXIT_BAD_INPUT, "there is no such job"}, NULL);
    else if (type == MSG_SUBMIT)
        on_submit(member, packet->bulk);
    else if (type == MSG_POLL)
        on_poll(member, body);
    else if (type == MSG_LOCATE)
        on_locate(member, body);
    else
        on_command(member, body);
}

static _Noreturn void serve(struct mock *mock, int index, int ready_fd)
{
    struct error error;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct net *net = net_create(&mock->key, &error);
    mock->addresses[index] =
        address_with_port("127.0.0.1:1", net ? net_listen(net, "127.0.0.1:0", &error) : 0);
    eventfd_write(ready_fd, 1);
    for (struct net_event event;;) {
        if (net_next(net, SECOND, &event) && event.kind == NET_PACKET) {
            struct member member = {mock, index, net, event.route};
            dispatch(&member, &event.packet);
            pool_free(&member.pool);
            packet_unref(&event.packet);
        }
    }
}

struct mock *mock_start(void)
{
    struct mock *mock = mmap(NULL, sizeof *mock, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert(mock != MAP_FAILED);
    snprintf(mock->folder, sizeof mock->folder, "/tmp/gridnode-test-XXXXXX");
    ck_assert(mkdtemp(mock->folder) && chdir(mock->folder) == 0);
    struct error error;
    bool created;
    ck_assert_msg(key_read_or_create("./key", &mock->key, &created, &error), "%s", error.text);
    setenv("GRID_KEY_FILE", "key", true);
    mock->stride = 5;
    mock->interrupt_fd = eventfd(0, EFD_NONBLOCK);
    int ready_fd = eventfd(0, 0);
    for (int i = 0; i < MOCK_MEMBERS; i++) {
        pid_t pid = fork();
        if (pid == 0)
            serve(mock, i, ready_fd);
        mock->pids[i] = pid;
        eventfd_t count;
        ck_assert(pid > 0 && eventfd_read(ready_fd, &count) == 0 && address_port(mock->addresses[i].text));
    }
    close(ready_fd);
    return mock;
}

void mock_stop(struct mock *mock)
{
    for (int i = 0; i < MOCK_MEMBERS; i++) {
        kill(mock->pids[i], SIGKILL);
        waitpid(mock->pids[i], NULL, 0);
    }
    files_remove_tree(mock->folder);
    close(mock->interrupt_fd);
    munmap(mock, sizeof *mock);
}
