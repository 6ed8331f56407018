/* A planner after Spear (Hu, Tu and Li, 2019): Monte Carlo tree search, with a learned policy that orders the
 * moves to try and plays each game to its end. HEFT's plan is not given to it. */
#include "base/random.h"
#include "sched/dag/policy.h"

#include <math.h>

/* Of the first game's makespan: what an unexplored move is worth. */
#define EXPLORATION 0.01
/* The first decision gets the most effort; from this one on, all get the same. */
enum { LAST_FAVOURED_DECISION = 8 };
/* One game in so many walks the tree; the others go straight on from its root. */
enum { GAMES_PER_DESCENT = 4 };
/* A game throws the dice of up to so many tasks again, each at a temperature up to the highest. */
enum { MOST_THROWS = 8, FACES = 256 };
#define HIGHEST_TEMPERATURE 12.0
#define FIRST_TEMPERATURE 0.01F /* enough to break ties */
/* Of the lower bound: how near to the end a task must end to count in a game's strain. */
#define STRAIN_WIDTH 0.005
/* Times the square of the number of tasks: a tiny flow has few plans, and need not use up the effort. */
#define MOST_EFFORT_PER_PAIR 2000.0

/* A task's luck on each site. Adding Gumbel noise to the scores and taking the highest is the same as drawing
 * from their softmax, but lets a game keep most of the luck of a good one before it. */
struct dice {
    uint64_t faces; /* a byte for each site, modulo 8 */
    float temperature;
};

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
    struct dice *dice, *kept_dice; /* for each task */
    double kept_strain_us;
    float gumbel[FACES];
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
    policy_chances(s->policy, &moves, chances);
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

static void throw_dice(struct spear *s)
{
    size_t count = s->game.board->graph->count;
    memcpy(s->dice, s->kept_dice, count * sizeof *s->dice);
    for (int64_t n = s->games > 1 ? 1 + random_below(&s->random, MOST_THROWS) : 0; n > 0; n--) {
        size_t undecided = s->decided + (size_t)random_below(&s->random, (int64_t)(count - s->decided));
        size_t task = s->best_us == NEVER ? undecided : s->best[undecided].task;
        s->dice[task].faces = random_next(&s->random);
        s->dice[task].temperature = (float)(HIGHEST_TEMPERATURE * random_unit(&s->random));
    }
}

static struct offer luckiest(const struct spear *s, const struct moves *moves)
{
    size_t top = 0;
    float most = -INFINITY, units[POLICY_UNITS];
    for (size_t i = 0; i < moves->count; i++) {
        struct dice dice = s->dice[moves->offers[i].task];
        float luck = s->gumbel[(uint8_t)(dice.faces >> moves->offers[i].site % 8 * 8)];
        float score = policy_score(s->policy, moves->features[i], units) + dice.temperature * luck;
        if (score > most) {
            most = score;
            top = i;
        }
    }
    return moves->offers[top];
}

/* A soft maximum of the tasks' ends. Unlike the makespan, it falls when one of several last tasks improves.
 */
static double strain_us(const struct board *board)
{
    double sum = 0, width_us = STRAIN_WIDTH * (double)board->graph->lower_bound_us;
    for (size_t task = 0; task < board->graph->count; task++)
        sum += exp((double)(board->slots[task].end_us - board->makespan_us) / width_us);
    return (double)board->makespan_us + width_us * log(sum);
}

static void play_game(struct spear *s)
{
    struct board *board = s->game.board;
    bool descends = ++s->games % GAMES_PER_DESCENT == 0;
    game_restart(&s->game);
    for (size_t i = 0; i < s->decided; i++)
        play(s, s->best[i]);
    s->path.count = 0;
    if (descends)
        descend(s);
    throw_dice(s);
    for (struct moves moves; game_moves(&s->game, &moves);)
        play(s, luckiest(s, &moves));

    double strain = board->makespan_us == NEVER ? INFINITY : strain_us(board);
    if (board->makespan_us < s->best_us || (!descends && strain <= s->kept_strain_us)) {
        memcpy(s->kept_dice, s->dice, board->graph->count * sizeof *s->dice);
        s->kept_strain_us = strain;
    }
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

static void open_search(struct spear *s, struct board *board)
{
    size_t count = board->graph->count;
    game_init(&s->game, board, &s->pool);
    s->root = pool_alloc(&s->pool, 1, sizeof *s->root);
    s->line = pool_alloc(&s->pool, count, sizeof *s->line);
    s->best = pool_alloc(&s->pool, count, sizeof *s->best);
    s->dice = pool_alloc(&s->pool, count, sizeof *s->dice);
    s->kept_dice = pool_alloc(&s->pool, count, sizeof *s->kept_dice);
    for (int i = 0; i < FACES; i++)
        s->gumbel[i] = (float)-log(-log((i + 0.5) / FACES));
    for (size_t task = 0; task < count; task++)
        s->kept_dice[task] =
            (struct dice){.faces = random_next(&s->random), .temperature = FIRST_TEMPERATURE};
}

void board_plan_spear(struct board *board, int64_t effort, const struct policy_net *policy)
{
    const struct task_graph *graph = board->graph;
    struct spear s = {.policy = policy ? policy : &POLICY_TRAINED, .best_us = NEVER};
    open_search(&s, board);
    double count = (double)graph->count, budget = fmin((double)effort, MOST_EFFORT_PER_PAIR * count * count);
    double shares = 0, allowed = (double)board->effort;
    for (size_t i = 0; i < graph->count; i++)
        shares += share_of(i);
    play_game(&s);
    for (size_t i = 0; i < graph->count && s.best_us > graph->lower_bound_us; i++) {
        allowed += budget * share_of(i) / shares;
        while ((double)board->effort < allowed && s.best_us > graph->lower_bound_us)
            play_game(&s);
        if (s.best_us != NEVER)
            decide(&s);
    }
    vec_free(&s.path);
    pool_free(&s.pool);
}
