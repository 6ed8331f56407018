/* The known-answer test: a device's arithmetic and the engine's functions on it, against the host's. */
#include "compute/opencl/program.h"

#include "base/random.h"
#include "launch.h"
#include "math_question.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* Of random operands. About one in four shows a fused multiply-add, or a division that is an ulp off. */
enum { ARITHMETIC_ROUNDS = 64, FUNCTION_ROUNDS = 128 };

typedef VEC(struct gn_question) question_list;

static uint64_t bits_of(bool is_f64, double value)
{
    uint64_t bits = 0;
    type_store(is_f64 ? TYPE_F64 : TYPE_F32, value, &bits);
    return bits;
}

static void ask_one(question_list *questions, int64_t operation, bool is_f64, const double arguments[3],
                    int64_t n)
{
    struct gn_question question = {.operation = operation,
                                   .is_f64 = is_f64,
                                   .n = n,
                                   .x = bits_of(is_f64, arguments[0]),
                                   .y = bits_of(is_f64, arguments[1]),
                                   .z = bits_of(is_f64, arguments[2])};
    question.result = functions_answer(&question);
    vec_push(questions, question);
}

/* Mostly an everyday number; now and then a special value, a denormal or a huge angle. */
static double any_argument(struct random *random, bool is_f64)
{
    double unit = random_unit(random), sign = random_below(random, 3) ? 1 : -1;
    const double rare[] = {
        0, 0, 1, 2, INFINITY, NAN, unit * (is_f64 ? DBL_MIN : FLT_MIN), unit * (is_f64 ? DBL_MAX : FLT_MAX)};
    size_t kind = random_below(random, 3 * COUNT_OF(rare));
    return sign * (kind < COUNT_OF(rare) ? rare[kind] : ldexp(unit, (int)random_below(random, 10) - 2));
}

static void ask(question_list *questions, const struct rewritten *kernel, bool is_f64)
{
    struct random random = {1};
    int last = kernel->forbids_division && !is_f64 ? GN_FMA : GN_SQRT;
    double smallest_normal = is_f64 ? DBL_MIN : FLT_MIN;
    for (int round = 0; round < ARITHMETIC_ROUNDS; round++) {
        double scale = round % 8 ? 1 : smallest_normal;
        double x = random_unit(&random), y = 1 + random_unit(&random), z = random_unit(&random);
        for (int operation = GN_MULTIPLY_ADD; operation <= last; operation++)
            ask_one(questions, operation, is_f64, (double[]){x * scale, y, -z * scale}, 0);
    }
    for (int round = 0; round < FUNCTION_ROUNDS; round++) {
        double arguments[3];
        for (size_t n = 0; n < COUNT_OF(arguments); n++)
            arguments[n] = any_argument(&random, is_f64);
        for (int function = 0; function < MATH_FUNCTION_COUNT; function++)
            if (kernel->functions.used[function] &&
                (last == GN_SQRT || !functions_divides(functions_name(function))))
                ask_one(questions, function, is_f64, arguments, round % 16 - 6);
    }
}

/* Arithmetic gives each kind of device a NaN of its own. */
static bool is_right(const struct gn_question *known, uint64_t result)
{
    int64_t type = known->is_f64 ? TYPE_F64 : TYPE_F32;
    return result == known->result ||
           (isnan(type_load(type, &result)) && isnan(type_load(type, &known->result)));
}

static bool collect(const struct program *program, struct gn_question *answers, int64_t count,
                    struct fault *fault)
{
    const struct opencl *cl = program->cl;
    struct opencl_buffer buffer = {0};
    struct opencl_kernel kernel = {0};
    const struct opencl_argument arguments[] = {
        OPENCL_ARGUMENT(buffer.memory), OPENCL_ARGUMENT(count), {NULL}};
    int64_t bytes = count * (int64_t)sizeof *answers;
    bool ok = opencl_reserve(cl, &buffer, bytes, fault) &&
              opencl_write(cl, buffer.memory, answers, bytes, fault) &&
              opencl_kernel(cl, program->handle, "gn_answer", 1, &kernel, fault) &&
              opencl_launch(cl, &kernel, 1, arguments, fault) &&
              opencl_read(cl, buffer.memory, answers, bytes, fault);
    opencl_kernel_free(&kernel);
    opencl_release(&buffer);
    return ok;
}

static const char *name_of(int64_t operation)
{
    static const char *const arithmetic[] = {"x * y + z", "fma", "x / y", "sqrt"};
    return operation < GN_MULTIPLY_ADD ? functions_name(operation) : arithmetic[operation - GN_MULTIPLY_ADD];
}

bool program_test_answers(const struct program *program, struct fault *fault)
{
    question_list questions = {0};
    ask(&questions, &program->kernel, false);
    if (program->kernel.has_f64)
        ask(&questions, &program->kernel, true);
    struct gn_question *answers = mem_zeroed(questions.count, sizeof *answers);
    for (size_t n = 0; n < questions.count; n++) {
        answers[n] = questions.at[n];
        answers[n].result = ~answers[n].result;
    }
    bool ok = collect(program, answers, (int64_t)questions.count, fault);
    for (size_t n = 0; ok && n < questions.count; n++) {
        const struct gn_question *known = &questions.at[n];
        if (!is_right(known, answers[n].result))
            ok = fault_set(fault, FAULT_UNFIT,
                           "%s fails the known-answer test: %s in %s gives the bits %#" PRIx64
                           ", not %#" PRIx64 "; it can run jobs with math: fast",
                           program->cl->name, name_of(known->operation), known->is_f64 ? "f64" : "f32",
                           answers[n].result, known->result);
    }
    free(answers);
    vec_free(&questions);
    return ok;
}
