/* Stands in for libFuzzer where there is none: gives the target each file that is named. */
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
    g_assert(argc > 1);
    for (int i = 1; i < argc; i++) {
        g_autofree char *content = NULL;
        gsize size;
        GError *error = NULL;
        g_file_get_contents(argv[i], &content, &size, &error);
        g_assert_no_error(error);
        g_printerr("%s\n", argv[i]);
        /* The copy has no terminator, so that ASan sees any read past its end. */
        g_autofree uint8_t *exact = g_memdup2(content, size);
        LLVMFuzzerTestOneInput(exact ? exact : (const uint8_t *)"", size);
    }
    return 0;
}
