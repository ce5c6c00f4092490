/* Blueprints, from YAML to the request that creates a team, and its preview. Nothing is run. */
#include "lead/compose/blueprint/catalog.h"
#include "lead/compose/blueprint/compile.h"
#include "lead/compose/blueprint/preview.h"
#include "lead/render/records.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Preferences NONE;
    g_autoptr(Arena) arena = arena_new();
    GError *error = NULL;
    BlueprintFile file = {.entry = {.name = "fuzzed", .path = "fuzzed.yaml"},
                          .text = {arena_copy(arena, data, size), size}};
    if (!is_taken(blueprint_decode(&file, arena, &error), &error))
        return 0;
    CompileInput input = {&file.blueprint, file.source, size % 2 ? "a goal" : NULL,
                          "/project",      &NONE,       .sees_repository = false};
    Compiled compiled;
    if (!is_taken(blueprint_compile(&input, &compiled, arena, &error), &error))
        return 0;
    assert_travels(&TEAM_CREATE_TYPE, &compiled.request, arena);
    DryRun preview = preview_of(&compiled.request, arena);
    assert_travels(&DRY_RUN_TYPE, &preview, arena);
    return 0;
}
