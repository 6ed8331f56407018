#include "train.h"

#include "base/random.h"
#include "generate.h"

#include <math.h>

enum {
    WEIGHTS = sizeof(struct policy_net) / sizeof(float),
    IMITATION_ROUNDS = 300,
    GAMES_PER_ROUND = 16,
    FEWEST_TASKS = 20,
    MOST_TASKS = 120,
};
#define IMITATION_RATE 0.01F
#define REINFORCE_RATE 0.004F
/* Pulls the weights towards 0. Without it the policy grows so sure that the search sees one game only. */
#define DECAY 0.05F

union weights {
    struct policy_net net;
    float all[WEIGHTS];
};

struct trainer {
    struct random random;
    union weights weights, mean, square; /* the last two are Adam's moments */
    float steps;
};

/* Adds the gradient of the log of the chosen move's chance. */
static void add_gradient(const struct policy_net *net, const struct moves *moves, const float *chances,
                         size_t chosen, struct policy_net *gradient)
{
    for (size_t i = 0; i < moves->count; i++) {
        float units[POLICY_UNITS], pull = (float)(i == chosen) - chances[i];
        policy_score(net, moves->features[i], units);
        for (int u = 0; u < POLICY_UNITS; u++) {
            gradient->outputs[u] += pull * units[u];
            units[u] = units[u] > 0 ? pull * net->outputs[u] : 0;
            gradient->biases[u] += units[u];
        }
        for (int f = 0; f < POLICY_FEATURES; f++)
            for (int u = 0; u < POLICY_UNITS; u++)
                gradient->inputs[f][u] += units[u] * moves->features[i][f];
    }
}

static size_t draw(const float *chances, size_t count, struct random *random)
{
    double left = random_unit(random);
    size_t drawn = 0;
    for (; drawn + 1 < count && left >= chances[drawn]; drawn++)
        left -= chances[drawn];
    return drawn;
}

/* Returns the makespan. */
static double play_game(struct trainer *t, struct game *game, bool imitates, union weights *gradient)
{
    game_restart(game);
    for (struct moves moves; game_moves(game, &moves);) {
        float chances[GAME_MOVES];
        policy_chances(&t->weights.net, &moves, chances);
        size_t chosen = imitates ? 0 : draw(chances, moves.count, &t->random);
        add_gradient(&t->weights.net, &moves, chances, chosen, &gradient->net);
        game_play(game, moves.offers[chosen]);
    }
    return (double)game->board->makespan_us;
}

/* Adam (Kingma and Ba, 2015), uphill. */
static void climb(struct trainer *t, const union weights *gradient, float rate)
{
    const float keep_mean = 0.9F, keep_square = 0.999F;
    t->steps++;
    float mean_bias = 1 - powf(keep_mean, t->steps), square_bias = 1 - powf(keep_square, t->steps);
    for (size_t i = 0; i < WEIGHTS; i++) {
        float slope = gradient->all[i], *weight = &t->weights.all[i];
        t->mean.all[i] = keep_mean * t->mean.all[i] + (1 - keep_mean) * slope;
        t->square.all[i] = keep_square * t->square.all[i] + (1 - keep_square) * slope * slope;
        *weight += rate * (t->mean.all[i] / mean_bias / (sqrtf(t->square.all[i] / square_bias) + 1e-8F) -
                           DECAY * *weight);
    }
}

/* Moves towards the games that were shorter than the mean on this flow. */
static void reinforce(struct trainer *t, struct game *game, union weights *total)
{
    union weights gradients[GAMES_PER_ROUND] = {0};
    double makespans[GAMES_PER_ROUND], mean = 0, variance = 0;
    for (int i = 0; i < GAMES_PER_ROUND; i++) {
        makespans[i] = play_game(t, game, false, &gradients[i]);
        mean += makespans[i] / GAMES_PER_ROUND;
    }
    for (int i = 0; i < GAMES_PER_ROUND; i++)
        variance += (makespans[i] - mean) * (makespans[i] - mean) / GAMES_PER_ROUND;
    for (int i = 0; i < GAMES_PER_ROUND; i++) {
        float advantage = (float)((mean - makespans[i]) / (sqrt(variance) + mean / 100));
        for (size_t w = 0; w < WEIGHTS; w++)
            total->all[w] += advantage * gradients[i].all[w];
    }
}

static void train_round(struct trainer *t, bool imitates, float rate)
{
    struct pool pool = {0};
    enum shape shape = (enum shape)random_below(&t->random, SHAPE_COUNT);
    size_t tasks = (size_t)(FEWEST_TASKS + random_below(&t->random, MOST_TASKS - FEWEST_TASKS));
    struct dag dag = generate_dag(shape, tasks, random_next(&t->random) | TRAINING_SEED_BIT, &pool);
    struct task_graph graph;
    struct error error;
    if (graph_derive(&graph, &dag, &pool, &error)) {
        struct board board;
        struct game game;
        union weights gradient = {0};
        board_init(&board, &graph);
        game_init(&game, &board, &pool);
        if (imitates)
            play_game(t, &game, true, &gradient);
        else
            reinforce(t, &game, &gradient);
        climb(t, &gradient, rate);
        board_free(&board);
    }
    pool_free(&pool);
}

struct policy_net train_policy(uint64_t seed, int64_t rounds)
{
    struct trainer t = {.random = {seed}};
    for (size_t i = 0; i < WEIGHTS; i++)
        t.weights.all[i] = (float)random_unit(&t.random) - 0.5F;
    for (int i = 0; i < IMITATION_ROUNDS; i++)
        train_round(&t, true, IMITATION_RATE);
    t = (struct trainer){.random = t.random, .weights = t.weights};
    for (int64_t i = 0; i < rounds; i++)
        train_round(&t, false, REINFORCE_RATE * 2 * (1 - (float)i / (float)rounds));
    return t.weights.net;
}
