#include "worker-shim/agents/json_path.h"

#include <string.h>

#include "schemas/budget.h"

/* Numbers from an agent are clamped to this, so that sums of them cannot overflow. */
#define LARGEST_NUMBER 1e11

const char *text_at(const json_t *json, const char *path)
{
    const char *text = json_string_value(json_at(json, path));
    return text ? text : "";
}

int64_t number_at(const json_t *json, const char *path)
{
    double number = json_number_value(json_at(json, path));
    return (int64_t)CLAMP(number, 0, LARGEST_NUMBER);
}

Maybe micro_usd_at(const json_t *json, const char *path)
{
    const json_t *usd = json_at(json, path);
    double number = json_number_value(usd) * MICRO_USD_PER_USD + 0.5;
    return (Maybe){json_is_number(usd), (int64_t)CLAMP(number, 0, LARGEST_NUMBER)};
}
