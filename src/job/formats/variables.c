#include "job/formats/variables.h"

enum { SHOWN_BYTES = 2000 };

void variables_add(struct variables *variables, struct listed array)
{
    array.name = pool_text(&variables->pool, array.name);
    array.path = array.path ? pool_text(&variables->pool, array.path) : NULL;
    vec_push(&variables->arrays, array);
}

static bool is_named_as_coordinate(const struct variables *variables, const char *name)
{
    vec_each (coordinate, &variables->coordinates)
        if (!strcmp(*coordinate, basename(name)))
            return true;
    return false;
}

void variables_add_coordinates_of(struct variables *variables, attribute_reader *get, const void *variable)
{
    static const char *const keys[] = {"coordinates", "bounds", "grid_mapping"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct attribute names = get(variable, keys[i]);
        for (char *rest = names.text, *name; (name = strsep(&rest, " :"));)
            if (*name && !is_named_as_coordinate(variables, name))
                vec_push(&variables->coordinates, pool_text(&variables->pool, basename(name)));
    }
}

static bool is_coordinate(const struct variables *variables, const struct listed *array)
{
    return array->is_coordinate || is_named_as_coordinate(variables, array->name);
}

static const struct listed *only_one(const struct variables *variables)
{
    const struct listed *found = NULL;
    vec_each (array, &variables->arrays) {
        if (variables->arrays.count > 1 && is_coordinate(variables, array))
            continue;
        if (found)
            return NULL;
        found = array;
    }
    return found;
}

/* Unless there is nothing else. */
static void drop_coordinates(struct variables *variables)
{
    size_t kept = 0;
    vec_each (array, &variables->arrays)
        if (!is_coordinate(variables, array))
            variables->arrays.at[kept++] = *array;
    variables->arrays.count = kept ? kept : variables->arrays.count;
}

static const char *names_of(struct variables *variables)
{
    const char *text = "";
    size_t shown = 0, count = variables->arrays.count;
    for (; shown < count && strlen(text) < SHOWN_BYTES; shown++)
        text = pool_format(&variables->pool, "%s%s%.200s", text, shown ? ", " : "",
                           variables->arrays.at[shown].name);
    return shown < count ? pool_format(&variables->pool, "%s, and %zu more", text, count - shown) : text;
}

const struct listed *variables_choose(struct variables *variables, const char *variable, struct error *error)
{
    const struct listed *only = variable ? NULL : only_one(variables);
    if (only)
        return only;
    vec_each (array, &variables->arrays)
        if (variable && !strcmp(array->name, variable + (*variable == '/')))
            return array;
    if (!variable)
        drop_coordinates(variables);
    if (!variables->arrays.count)
        error_format(error, EXIT_BAD_INPUT, "it holds no arrays");
    else if (variable)
        error_format(error, EXIT_BAD_INPUT, "there is no such variable; the file holds: %s",
                     names_of(variables));
    else
        error_format(error, EXIT_BAD_INPUT, "it holds several arrays; set 'variable' to one of: %s",
                     names_of(variables));
    return NULL;
}

void variables_free(struct variables *variables)
{
    vec_free(&variables->arrays);
    vec_free(&variables->coordinates);
    pool_free(&variables->pool);
}
