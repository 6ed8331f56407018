/* A job means the same however it was saved or spelled. */
#include "base/random.h"
#include "folder.h"

#include <iconv.h>

#define KERNEL "STAGE(update) { NEXT(u) = u(0,0) + 1; } // é"
#define PLAIN                                                                                              \
    "# température\nshape: [9, 9]\nsteps: 10000\nboundary: clamp\nfields:\n  u: {value: 1}\nsource: |\n " \
    " " KERNEL

static void assert_is_plain(const char *name)
{
    struct error error;
    struct job_file *file = folder_read(name, NULL, &error);
    ck_assert_msg(file, "%.300s", error.text);
    ck_assert_int_eq(file->job.steps, 10000);
    ck_assert_pstr_eq(job_difference(&file->job, &accepted(PLAIN, NULL)->job, folder_pool()), NULL);
}

static void put_encoded(const char *name, const char *text, const char *encoding)
{
    char bytes[1024], *from = pool_text(folder_pool(), text), *to = bytes;
    size_t left = strlen(text), room = sizeof bytes;
    iconv_t converter = iconv_open(encoding, "UTF-8");
    ck_assert_uint_eq(iconv(converter, &from, &left, &to, &room), 0);
    iconv_close(converter);
    folder_put(name, bytes, (size_t)(to - bytes));
}

#define SPLIT "shape: [9, 9]\nsteps: 10000\nboundary: clamp\nfields: {u: {value: 1}}\nkernel: k.cl"

TEST(the_job_and_its_kernel_may_have_a_mark)
{
    put_encoded("typed.yaml", "\ufeff" PLAIN, "UTF-8");
    assert_is_plain("typed.yaml");
    put_encoded("split.yaml", SPLIT, "UTF-8");
    put_encoded("k.cl", "\ufeff" KERNEL, "UTF-8");
    assert_is_plain("split.yaml");
}

TEST(a_c_comment_above_json_is_blamed)
{
    struct error error;
    put_encoded("typed.json", "// note\n{\n  \"steps\": 1\n}", "UTF-8");
    ck_assert(!folder_read("typed.json", NULL, &error));
    ck_assert_msg(strstr(error.text, "typed.json:1: a comment starts with #"), "%.300s", error.text);
}

static void assert_is_not_utf8(const char *name, const char *place)
{
    struct error error;
    ck_assert(!folder_read(name, NULL, &error) && error.code == EXIT_BAD_INPUT);
    ck_assert_msg(strstr(error.text, place) && strstr(error.text, "save it as UTF-8"), "%.300s", error.text);
}

TEST(other_encodings_are_refused_and_not_guessed)
{
    static const char *const forms[][2] = {
        {"UTF-16LE", "\ufeff"}, {"UTF-16BE", "\ufeff"}, {"UTF-32BE", "\ufeff"},
        {"UTF-16LE", ""},       {"UTF-16BE", ""},       {"LATIN1", ""},
    };
    put_encoded("split.yaml", SPLIT, "UTF-8");
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        put_encoded("typed.yaml", pool_format(folder_pool(), "%s" PLAIN, forms[i][1]), forms[i][0]);
        assert_is_not_utf8("typed.yaml", "typed.yaml:1:");
        put_encoded("k.cl", pool_format(folder_pool(), "%s" KERNEL, forms[i][1]), forms[i][0]);
        assert_is_not_utf8("split.yaml", "k.cl:1:");
    }
    put_encoded("typed.yaml", "steps: 1\nname: тепло\n", "WINDOWS-1251");
    assert_is_not_utf8("typed.yaml", "typed.yaml:2:");
}

static char *replaced(const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    if (!at)
        return pool_text(folder_pool(), text);
    return pool_format(folder_pool(), "%.*s%s%s", (int)(at - text), text, new,
                       replaced(at + strlen(old), old, new));
}

TEST(any_spelling)
{
    static const char *const edits[][2] = {
        {"\n", "\r\n"},
        {"\n", "\r"},
        {"# t", "\n\n---\n# t"},
        {"\nsteps", " \t\n\nsteps"},
        {"steps", "STEPS"},
        {"value", "Value"},
        {"clamp", "Edge"},
        {": ", ":\u00a0"},
        {"10000", "1e4"},
        {"10000", "10_000"},
        {"10000", "+1.0E+4"},
        {"10000", "0x2710"},
        {"10000", "0o23420"},
        {"10000", "'010000'"},
        {"10000", "!!int 10000"},
        {"[9, 9]", "[&n 9, *n]"},
        {"1}", "1, type: Float32, constant: No, from: null}"},
        {"// é", "\n...\n---\n"},
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        const char *text = replaced(PLAIN, edits[i][0], edits[i][1]);
        folder_put("typed.yaml", text, strlen(text));
        assert_is_plain("typed.yaml");
    }
}

TEST(json_with_tabs_and_escapes)
{
    const char *text =
        "{\n\t\"source\":\"" KERNEL " \\ud83d\\ude00 \\\\ud83d\\/\",\n\t\"steps\":10000.0,\"shape\":[9,9],"
        "\"boundary\":\"clamp\",\"fields\":{\"u\":{\"value\":1}}\n}";
    folder_put(".my job.v2.json", text, strlen(text));
    assert_is_plain(".my job.v2.json");
    const struct job *job = &folder_read(".my job.v2.json", NULL, &(struct error){0})->job;
    ck_assert_str_eq(job->name, "my job.v2");
    ck_assert_ptr_nonnull(strstr(job->source, "\U0001F600 \\ud83d/"));
}

TEST(set_changes_one_side_of_an_alias)
{
    const struct job *job =
        &accepted("shape: 4\nsteps: 1\nfields: {u: &f {value: 1}, v: *f}\n" UPDATE, "fields.v.value=2")->job;
    ck_assert(job->fields[0].value == 1 && job->fields[1].value == 2);
}

TEST_ROUNDS(a_mangled_file_is_refused_or_gives_a_valid_job, 8)
{
    static const char marks[] = "{}[]:,-#'\"&*|\n\t 019.e";
    struct random random = {(uint64_t)_i};
    folder_put_full_inputs();
    for (int round = 0; round < 200; round++) {
        char *text = pool_text(folder_pool(), FULL_JOB);
        size_t length = strlen(text), at = (size_t)random_below(&random, (int64_t)length);
        if (round % 2)
            text[at] = marks[random_below(&random, sizeof marks - 1)];
        else
            memmove(text + at, text + min64((int64_t)at + round % 16, (int64_t)length),
                    length + 1 - (size_t)min64((int64_t)at + round % 16, (int64_t)length));
        struct error error;
        folder_put("job.yaml", text, strlen(text));
        if (folder_read("job.yaml", NULL, &error))
            accepted(text, NULL);
        else
            ck_assert(error.code == EXIT_BAD_INPUT && strstr(error.text, "job.yaml"));
    }
}
