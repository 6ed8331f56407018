/* A planner after Spear (Hu, Tu and Li, 2019): Monte Carlo tree search, with a policy that orders the moves
 * to try and completes each rollout. Spear's policy is a trained network. Ours is HEFT's choice plus noise,
 * as docs/internals/scheduling.md explains. */
#include "base/random.h"
#include "sched/dag/planners.h"
#include "sched/dag/rollout.h"

#include <assert.h>
#include <math.h>

/* Of the first rollout's makespan: what an unexplored move is worth. */
#define EXPLORATION 0.01
/* The first decision gets the most effort; from this one on, all get the same. */
enum { LAST_FAVOURED_DECISION = 8 };
/* One rollout in so many walks the tree; the others go straight on from its root. */
enum { ROLLOUTS_PER_DESCENT = 4 };
/* A rollout draws the noise of up to so many tasks again, each at a temperature up to the highest. */
enum { MOST_REDRAWS = 8, QUANTILES = 256 };
#define HIGHEST_TEMPERATURE 12.0
/* What each departure from HEFT takes off a move's score, in the unit of the temperatures. */
#define DEPARTURE_PENALTY 8.0F
#define FIRST_TEMPERATURE 0.01F /* enough to break ties */
/* Of the lower bound: how near to the end a task must end to count in the soft makespan. */
#define SOFT_MAKESPAN_WIDTH 0.005
/* Times the square of the number of tasks: a tiny flow has few plans, and need not use up the effort. */
#define MOST_EFFORT_PER_PAIR 2000.0

/* A task's noise on each site. Adding Gumbel noise to the scores and taking the highest is the same as
 * drawing from their softmax, but lets a rollout keep most of the noise of a good one before it. */
struct noise {
    uint64_t quantiles; /* a byte for each site, modulo 8 */
    float temperature;
};

struct node {
    struct placement move;
    struct node *first_child, *sibling;
    size_t children, moves; /* tried; legal, or 0 until known */
    double visits, best_us, total_us;
};

struct spear {
    struct rollout rollout;
    float departure_penalty;
    struct random random;
    struct pool pool;
    struct node *root;
    size_t decided;                 /* moves that lead to the root */
    struct placement *moves, *best; /* the moves of this rollout, and of the shortest */
    int64_t best_us, rollouts;
    double exploration_us;
    VEC(struct node *) path;
    struct noise *noise, *kept_noise; /* for each task */
    double kept_soft_makespan_us;
    float gumbel[QUANTILES];
};

static void apply(struct spear *s, struct placement move)
{
    s->moves[s->rollout.placed] = move;
    rollout_apply(&s->rollout, move);
}

static struct node *find_child(const struct node *node, struct placement move)
{
    struct node *child = node->first_child;
    while (child && (child->move.task != move.task || child->move.site != move.site))
        child = child->sibling;
    return child;
}

static struct node *add_child(struct spear *s, struct node *node, struct placement move)
{
    struct node *child = pool_alloc(&s->pool, 1, sizeof *child);
    *child = (struct node){.move = move, .sibling = node->first_child, .best_us = INFINITY};
    node->first_child = child;
    node->children++;
    return child;
}

/* By the best rollout below each, with the mean for ties. */
static struct node *most_promising(const struct spear *s, const struct node *node)
{
    struct node *chosen = node->first_child;
    double least_us = INFINITY, log_visits = log(node->visits);
    for (struct node *child = node->first_child; child; child = child->sibling) {
        double bound_us = child->best_us - s->exploration_us * sqrt(log_visits / child->visits);
        if (bound_us < least_us ||
            (bound_us == least_us && child->total_us / child->visits < chosen->total_us / chosen->visits)) {
            least_us = bound_us;
            chosen = child;
        }
    }
    return chosen;
}

static float score_of(const struct spear *s, const struct moves *moves, size_t index)
{
    return -s->departure_penalty * (float)moves->departures[index];
}

/* Adds the untried move that the policy likes most. NULL if the rollout is over. */
static struct node *expand(struct spear *s, struct node *node)
{
    struct moves moves;
    if (!rollout_moves(&s->rollout, &moves))
        return NULL;
    size_t liked = moves.count;
    for (size_t i = 0; i < moves.count; i++)
        if (!find_child(node, moves.placements[i]) &&
            (liked == moves.count || score_of(s, &moves, i) > score_of(s, &moves, liked)))
            liked = i;
    assert(liked < moves.count);
    node->moves = moves.count;
    return add_child(s, node, moves.placements[liked]);
}

static void descend(struct spear *s)
{
    s->path.count = 0;
    vec_push(&s->path, s->root);
    for (struct node *node = s->root; node;) {
        bool is_expanded = node->moves && node->children == node->moves;
        struct node *next = is_expanded ? most_promising(s, node) : expand(s, node);
        if (next) {
            apply(s, next->move);
            vec_push(&s->path, next);
        }
        node = is_expanded ? next : NULL;
    }
}

static void redraw_noise(struct spear *s)
{
    size_t count = s->rollout.partial->graph->count;
    memcpy(s->noise, s->kept_noise, count * sizeof *s->noise);
    for (int64_t n = s->rollouts > 1 ? 1 + random_below(&s->random, MOST_REDRAWS) : 0; n > 0; n--) {
        size_t undecided = s->decided + (size_t)random_below(&s->random, (int64_t)(count - s->decided));
        size_t task = s->best_us == NEVER ? undecided : s->best[undecided].task;
        s->noise[task].quantiles = random_next(&s->random);
        s->noise[task].temperature = (float)(HIGHEST_TEMPERATURE * random_unit(&s->random));
    }
}

static struct placement sample_move(const struct spear *s, const struct moves *moves)
{
    size_t top = 0;
    float most = -INFINITY;
    for (size_t i = 0; i < moves->count; i++) {
        struct noise noise = s->noise[moves->placements[i].task];
        float gumbel = s->gumbel[(uint8_t)(noise.quantiles >> moves->placements[i].site % 8 * 8)];
        float score = score_of(s, moves, i) + noise.temperature * gumbel;
        if (score > most) {
            most = score;
            top = i;
        }
    }
    return moves->placements[top];
}

/* A soft maximum of the tasks' ends. Unlike the makespan, it falls when one of several last tasks improves.
 */
static double soft_makespan_us(const struct partial_plan *partial)
{
    double sum = 0, width_us = SOFT_MAKESPAN_WIDTH * (double)partial->graph->lower_bound_us;
    for (size_t task = 0; task < partial->graph->count; task++)
        sum += exp((double)(partial->slots[task].end_us - partial->makespan_us) / width_us);
    return (double)partial->makespan_us + width_us * log(sum);
}

static void run_rollout(struct spear *s)
{
    struct partial_plan *partial = s->rollout.partial;
    bool descends = ++s->rollouts % ROLLOUTS_PER_DESCENT == 0;
    rollout_restart(&s->rollout);
    for (size_t i = 0; i < s->decided; i++)
        apply(s, s->best[i]);
    s->path.count = 0;
    if (descends)
        descend(s);
    redraw_noise(s);
    for (struct moves moves; rollout_moves(&s->rollout, &moves);)
        apply(s, sample_move(s, &moves));

    double soft_us = partial->makespan_us == NEVER ? INFINITY : soft_makespan_us(partial);
    if (partial->makespan_us < s->best_us || (!descends && soft_us <= s->kept_soft_makespan_us)) {
        memcpy(s->kept_noise, s->noise, partial->graph->count * sizeof *s->noise);
        s->kept_soft_makespan_us = soft_us;
    }
    vec_each (node, &s->path) {
        (*node)->visits++;
        (*node)->total_us += (double)partial->makespan_us;
        (*node)->best_us = fmin((*node)->best_us, (double)partial->makespan_us);
    }
    if (partial->makespan_us < s->best_us) {
        if (s->best_us == NEVER)
            s->exploration_us = EXPLORATION * (double)partial->makespan_us;
        s->best_us = partial->makespan_us;
        memcpy(s->best, s->moves, s->rollout.placed * sizeof *s->moves);
        partial_keep(partial, PLANNER_SPEAR);
    }
}

/* Commits to the next move of the best rollout, and keeps what is known below it. */
static void decide(struct spear *s)
{
    struct placement move = s->best[s->decided++];
    struct node *child = find_child(s->root, move);
    s->root = child ? child : add_child(s, s->root, move);
}

static double share_of(size_t decision)
{
    return 1 / (double)min64((int64_t)decision + 1, LAST_FAVOURED_DECISION);
}

static void open_search(struct spear *s, struct partial_plan *partial)
{
    size_t count = partial->graph->count;
    rollout_init(&s->rollout, partial, &s->pool);
    s->root = pool_alloc(&s->pool, 1, sizeof *s->root);
    s->moves = pool_alloc(&s->pool, count, sizeof *s->moves);
    s->best = pool_alloc(&s->pool, count, sizeof *s->best);
    s->noise = pool_alloc(&s->pool, count, sizeof *s->noise);
    s->kept_noise = pool_alloc(&s->pool, count, sizeof *s->kept_noise);
    for (int i = 0; i < QUANTILES; i++)
        s->gumbel[i] = (float)-log(-log((i + 0.5) / QUANTILES));
    for (size_t task = 0; task < count; task++)
        s->kept_noise[task] =
            (struct noise){.quantiles = random_next(&s->random), .temperature = FIRST_TEMPERATURE};
}

void plan_by_spear(struct partial_plan *partial, int64_t effort, bool is_unguided)
{
    const struct task_graph *graph = partial->graph;
    struct spear s = {.departure_penalty = is_unguided ? 0 : DEPARTURE_PENALTY, .best_us = NEVER};
    open_search(&s, partial);
    double count = (double)graph->count, budget = fmin((double)effort, MOST_EFFORT_PER_PAIR * count * count);
    double shares = 0, allowed = (double)partial->effort;
    for (size_t i = 0; i < graph->count; i++)
        shares += share_of(i);
    run_rollout(&s);
    for (size_t i = 0; i < graph->count && s.best_us > graph->lower_bound_us; i++) {
        allowed += budget * share_of(i) / shares;
        while ((double)partial->effort < allowed && s.best_us > graph->lower_bound_us)
            run_rollout(&s);
        if (s.best_us != NEVER)
            decide(&s);
    }
    vec_free(&s.path);
    pool_free(&s.pool);
}
