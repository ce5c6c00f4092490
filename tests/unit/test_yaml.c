#include "schemas/codec/yaml.h"
#include "schemas/protocol.h"
#include "schemas/types.h"
#include "tests/unit/unit.h"

static const Source *decode(const RecordType *type, const char *text, void *record, Arena *arena,
                            GError **error)
{
    return yaml_decode(type, "f.yaml", (Bytes){text, strlen(text)}, record, arena, error);
}

static void assert_refused(const char *text, ErrorCode code, const char *words, Arena *arena)
{
    GError *error = NULL;
    Settings settings;
    assert_null(decode(&SETTINGS_TYPE, text, &settings, arena, &error));
    assert_error(&error, code, words);
}

TEST(values_are_read_by_their_declared_type)
{
    Settings settings;
    assert_non_null(decode(&SETTINGS_TYPE,
                           "lease: 2s\nyes: on\nmax_workers: '3'\nagent: Shell\nmodel: no\nrole: ~\n"
                           "gate: make\nargv: [a, 1.50]\nvar: {a: 007, b: }\n",
                           &settings, arena, NULL));
    assert_true(settings.team.lease == 2000 && settings.run.yes && settings.team.max_workers == 3);
    assert_true(agent_is_shell(settings.member.agent) && !settings.member.role);
    assert_string_equal(settings.member.model, "no");
    assert_true(settings.team.gate.len == 1 && settings.member.argv.len == 2 && settings.run.var.len == 2);
    assert_string_equal(settings.member.argv.items[1], "1.50");
    assert_string_equal(settings.run.var.items[0].value, "007");
    assert_null(settings.run.var.items[1].value);
}

TEST(a_key_may_be_spelt_in_several_ways)
{
    static const char *const SPELLINGS[] = {"sandbox_writable: /x", "Sandbox-Writable: /x",
                                            "sandbox.writable: [/x]", "sandbox:\n  writable:\n    - /x"};
    for (size_t i = 0; i < G_N_ELEMENTS(SPELLINGS); i++) {
        Settings settings;
        assert_non_null(decode(&SETTINGS_TYPE, SPELLINGS[i], &settings, arena, NULL));
        assert_int_equal(settings.team.sandbox_writable.len, 1);
        assert_string_equal(settings.team.sandbox_writable.items[0], "/x");
    }
}

TEST(a_bom_crlf_and_utf16_read_like_plain_text)
{
    const char *text = "\uFEFF\r\nmodel: Zoë\r\n\r\nprompt: |\r\n  one\r\n  二\r\n";
    gsize size = 0;
    const char *wide = g_convert(text, -1, "UTF-16LE", "UTF-8", NULL, &size, NULL);
    Bytes forms[] = {{text, strlen(text)}, {arena_copy(arena, wide, size), size}};
    g_free((char *)wide);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        Settings settings;
        const Source *source = yaml_decode(&SETTINGS_TYPE, "f.yaml", forms[i], &settings, arena, NULL);
        assert_non_null(source);
        assert_string_equal(settings.member.model, "Zoë");
        assert_string_equal(settings.member.prompt, "one\n二\n");
        assert_int_equal(source_line(source, &settings.member.prompt), 4);
    }
}

TEST(an_empty_document_sets_nothing)
{
    Settings settings;
    const Source *source = decode(&SETTINGS_TYPE, "# nothing yet\n", &settings, arena, NULL);
    assert_non_null(source);
    assert_int_equal(source_line(source, &settings.team.lease), 0);
}

TEST(each_item_of_a_list_has_its_line)
{
    Settings settings;
    GError *error = NULL;
    const Source *source = decode(&SETTINGS_TYPE, "gate:\n- a\n\n- b\n- c\n", &settings, arena, NULL);
    error_set(&error, ERROR_INVALID, "no good");
    assert_false(source_prefix_error(source, &settings.team.gate.items[1], NULL, &error));
    assert_error(&error, ERROR_INVALID, "f.yaml:4: no good");
}

TEST(a_mistake_is_named_with_its_line)
{
    assert_refused("yes: true\nlaese: 1s", ERROR_INVALID,
                   "f.yaml:2: unknown key 'laese'; did you mean 'lease'?", arena);
    assert_refused("\nlease: soon", ERROR_INVALID, "f.yaml:2: lease: ", arena);
    assert_refused("max_workers: 0", ERROR_INVALID, "f.yaml:1: max_workers: it must be at least 1", arena);
    assert_refused("model: [a]", ERROR_INVALID, "f.yaml:1: model: it must be text", arena);
    assert_refused("var: [a]", ERROR_INVALID, "f.yaml:1: var: it must be names with their values", arena);
    assert_refused("yes:\u00a0true\nmodel: a", ERROR_INVALID, "no-break spaces", arena);
    assert_refused("```yaml\nmodel: a\n```", ERROR_INVALID, "remove the ``` lines", arena);
    assert_refused("- a", ERROR_INVALID, "f.yaml:1: it must be keys and values", arena);
    assert_refused("yes: true\nmodel: a: b", ERROR_INVALID, "f.yaml:2: not valid YAML", arena);
    assert_refused("yes: true\nmodel: caf\xe9 noir", ERROR_INVALID, "f.yaml:2: invalid", arena);
}

TEST(what_would_silently_change_the_meaning_is_refused)
{
    assert_refused("model: a\nMODEL: b", ERROR_INVALID, "f.yaml:2: 'model' is given twice, first on line 1",
                   arena);
    assert_refused("var:\n  a: 1\n  a: 2", ERROR_INVALID, "f.yaml:3: var: 'a' is given twice", arena);
    assert_refused("gate: ! test -e x", ERROR_INVALID, "f.yaml:1: anchors, aliases and tags", arena);
    assert_refused("gate: &a [*a]", ERROR_INVALID, "f.yaml:1: anchors, aliases and tags", arena);
    assert_refused("yes: true\n---\nyes: false", ERROR_INVALID, "f.yaml:2: a second document", arena);
    assert_refused("model: \"a\\0b\"", ERROR_INVALID, "NUL", arena);
}

TEST(size_and_depth_are_limited)
{
    assert_refused(repeated(arena, "[", 40000), ERROR_LIMIT, "deeper than the limit of 32", arena);
    assert_refused(repeated(arena, "#", LIMIT_FILE_BYTES + 1), ERROR_LIMIT, "over the limit of 8 MiB", arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_by_their_declared_type),
        cmocka_unit_test(a_key_may_be_spelt_in_several_ways),
        cmocka_unit_test(a_bom_crlf_and_utf16_read_like_plain_text),
        cmocka_unit_test(an_empty_document_sets_nothing),
        cmocka_unit_test(each_item_of_a_list_has_its_line),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
        cmocka_unit_test(what_would_silently_change_the_meaning_is_refused),
        cmocka_unit_test(size_and_depth_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
