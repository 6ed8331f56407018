/* A planner after Spear (Hu, Tu and Li, 2019): Monte Carlo tree search, with a learned policy that orders the
 * moves to try and plays each game to its end. HEFT's plan is not given to it. */
#include "sched/flow_policy.h"

#include <math.h>

/* Of the first game's makespan: what an unexplored move is worth. */
#define EXPLORATION 0.01
/* The first decision gets the most effort; from this one on, all get the same. */
enum { LAST_FAVOURED_DECISION = 8 };
/* Games take turns, as no one temperature suits both short and long flows. */
static const float TEMPERATURES[] = {0.25F, 0.5F, 1};

struct node {
    struct offer move;
    struct node *first_child, *sibling;
    size_t children, moves; /* tried; legal, or 0 until known */
    double visits, best_us, total_us;
};

struct spear {
    struct game game;
    const struct policy_net *policy;
    struct random random;
    struct pool pool;
    struct node *root;
    size_t decided;            /* moves that lead to the root */
    struct offer *line, *best; /* the moves of this game, and of the shortest */
    int64_t best_us, games;
    double exploration_us;
    VEC(struct node *) path;
};

static void play(struct spear *s, struct offer move)
{
    s->line[s->game.played] = move;
    game_play(&s->game, move);
}

static struct node *find_child(const struct node *node, struct offer move)
{
    struct node *child = node->first_child;
    while (child && (child->move.task != move.task || child->move.site != move.site))
        child = child->sibling;
    return child;
}

static struct node *add_child(struct spear *s, struct node *node, struct offer move)
{
    struct node *child = pool_alloc(&s->pool, 1, sizeof *child);
    *child = (struct node){.move = move, .sibling = node->first_child, .best_us = INFINITY};
    node->first_child = child;
    node->children++;
    return child;
}

/* By the best game below each, with the mean for ties. */
static struct node *most_promising(const struct spear *s, const struct node *node)
{
    struct node *chosen = node->first_child;
    double least_us = INFINITY, log_visits = log(node->visits);
    for (struct node *child = node->first_child; child; child = child->sibling) {
        double hope_us = child->best_us - s->exploration_us * sqrt(log_visits / child->visits);
        if (hope_us < least_us ||
            (hope_us == least_us && child->total_us / child->visits < chosen->total_us / chosen->visits)) {
            least_us = hope_us;
            chosen = child;
        }
    }
    return chosen;
}

/* Adds the untried move that the policy likes most. NULL if the game is over. */
static struct node *expand(struct spear *s, struct node *node)
{
    struct moves moves;
    if (!game_moves(&s->game, &moves))
        return NULL;
    float chances[GAME_MOVES], most = -1;
    policy_chances(s->policy, &moves, 1, chances);
    size_t liked = 0;
    for (size_t i = 0; i < moves.count; i++) {
        if (chances[i] > most && !find_child(node, moves.offers[i])) {
            most = chances[i];
            liked = i;
        }
    }
    node->moves = moves.count;
    return add_child(s, node, moves.offers[liked]);
}

static void descend(struct spear *s)
{
    s->path.count = 0;
    vec_push(&s->path, s->root);
    for (struct node *node = s->root; node;) {
        bool is_expanded = node->moves && node->children == node->moves;
        struct node *next = is_expanded ? most_promising(s, node) : expand(s, node);
        if (next) {
            play(s, next->move);
            vec_push(&s->path, next);
        }
        node = is_expanded ? next : NULL;
    }
}

static void play_game(struct spear *s)
{
    struct board *board = s->game.board;
    game_restart(&s->game);
    for (size_t i = 0; i < s->decided; i++)
        play(s, s->best[i]);
    descend(s);
    float temperature = s->games ? TEMPERATURES[(size_t)s->games % COUNT_OF(TEMPERATURES)] : 0;
    for (struct moves moves; game_moves(&s->game, &moves);) {
        float chances[GAME_MOVES];
        policy_chances(s->policy, &moves, temperature, chances);
        play(s, moves.offers[policy_draw(chances, moves.count, &s->random)]);
    }
    s->games++;
    vec_each (node, &s->path) {
        (*node)->visits++;
        (*node)->total_us += (double)board->makespan_us;
        (*node)->best_us = fmin((*node)->best_us, (double)board->makespan_us);
    }
    if (board->makespan_us < s->best_us) {
        if (s->best_us == NEVER)
            s->exploration_us = EXPLORATION * (double)board->makespan_us;
        s->best_us = board->makespan_us;
        memcpy(s->best, s->line, s->game.played * sizeof *s->line);
        board_keep(board, PLANNER_SPEAR);
    }
}

/* Commits to the next move of the best game, and keeps what is known below it. */
static void decide(struct spear *s)
{
    struct offer move = s->best[s->decided++];
    struct node *child = find_child(s->root, move);
    s->root = child ? child : add_child(s, s->root, move);
}

static double share_of(size_t decision)
{
    return 1 / (double)min64((int64_t)decision + 1, LAST_FAVOURED_DECISION);
}

void board_plan_spear(struct board *board, int64_t effort, const struct policy_net *policy)
{
    const struct graph *graph = board->graph;
    struct spear s = {.policy = policy ? policy : &POLICY_TRAINED, .best_us = NEVER};
    game_init(&s.game, board, &s.pool);
    s.root = pool_alloc(&s.pool, 1, sizeof *s.root);
    s.line = pool_alloc(&s.pool, graph->count, sizeof *s.line);
    s.best = pool_alloc(&s.pool, graph->count, sizeof *s.best);
    /* A tiny flow has few plans, and need not use up the effort. */
    double count = (double)graph->count, budget = fmin((double)effort, 2000 * count * count);
    double shares = 0, allowed = (double)board->effort;
    for (size_t i = 0; i < graph->count; i++)
        shares += share_of(i);
    play_game(&s);
    for (size_t i = 0; i < graph->count && s.best_us > graph->lower_bound_us; i++) {
        allowed += budget * share_of(i) / shares;
        while ((double)board->effort < allowed)
            play_game(&s);
        if (s.best_us != NEVER)
            decide(&s);
    }
    vec_free(&s.path);
    pool_free(&s.pool);
}
