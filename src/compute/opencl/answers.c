/* The known-answer test: arithmetic against the host's, and the engine's functions against recorded values.
 */
#include "compute/opencl/program.h"

#include "base/random.h"
#include "launch.h"
#include "math_question.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* Of random operands. About one in four shows a fused multiply-add, or a division that is an ulp off. */
enum { ARITHMETIC_ROUNDS = 64 };

typedef VEC(struct gn_question) question_list;

static uint64_t bits_of(bool is_f64, double value)
{
    uint64_t bits = 0;
    type_store(is_f64 ? TYPE_F64 : TYPE_F32, value, &bits);
    return bits;
}

static void ask_arithmetic(question_list *questions, bool is_f64, double x, double y, double z)
{
    float a = (float)x, b = (float)y, c = (float)z;
    const double singles[] = {a * b + c, fmaf(a, b, c), a / b, sqrtf(a)};
    const double doubles[] = {x * y + z, fma(x, y, z), x / y, sqrt(x)};
    for (int n = 0; n <= GN_SQRT - GN_MULTIPLY_ADD; n++)
        vec_push(questions,
                 (struct gn_question){.operation = GN_MULTIPLY_ADD + n,
                                      .is_f64 = is_f64,
                                      .x = bits_of(is_f64, x),
                                      .y = bits_of(is_f64, y),
                                      .z = bits_of(is_f64, z),
                                      .result = bits_of(is_f64, is_f64 ? doubles[n] : singles[n])});
}

static void ask(question_list *questions, const struct usage *usage, bool is_f64)
{
    struct random random = {1};
    double smallest_normal = is_f64 ? DBL_MIN : FLT_MIN;
    for (int round = 0; round < ARITHMETIC_ROUNDS; round++) {
        double scale = round % 8 ? 1 : smallest_normal;
        double x = random_unit(&random), y = 1 + random_unit(&random), z = random_unit(&random);
        ask_arithmetic(questions, is_f64, x * scale, y, -z * scale);
    }
    const struct math_answer *answers = is_f64 ? math_answers_f64 : math_answers_f32;
    for (size_t n = 0; n < (is_f64 ? COUNT_OF(math_answers_f64) : COUNT_OF(math_answers_f32)); n++)
        if (usage->functions.used[answers[n].function])
            vec_push(questions, (struct gn_question){.operation = answers[n].function,
                                                     .is_f64 = is_f64,
                                                     .x = answers[n].x,
                                                     .y = answers[n].y,
                                                     .z = 0,
                                                     .result = answers[n].result});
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
              opencl_kernel(cl, program->handle, "gn_answer", 1, 1, &kernel, fault) &&
              opencl_launch(cl, &kernel, (int64_t[]){1, 1, 1}, arguments, fault) &&
              opencl_read(cl, buffer.memory, 0, answers, bytes, fault);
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
    ask(&questions, &program->usage, false);
    if (program->usage.f64)
        ask(&questions, &program->usage, true);
    struct gn_question *answers = mem_zeroed(questions.count, sizeof *answers);
    for (size_t n = 0; n < questions.count; n++) {
        answers[n] = questions.at[n];
        answers[n].result = ~answers[n].result;
    }
    bool ok = collect(program, answers, (int64_t)questions.count, fault);
    for (size_t n = 0; ok && n < questions.count; n++) {
        const struct gn_question *known = &questions.at[n];
        if (answers[n].result != known->result)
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
