/* CURVE keys, as Z85 text. A key file holds the secret half; the public half follows from it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    KEY_CHARS = 40,
    KEY_BYTES = 32,
};

typedef struct {
    char public[KEY_CHARS + 1];
    char secret[KEY_CHARS + 1];
} KeyPair;

KeyPair keypair_generate(void);
/*
 * Derives a key pair from a secret, always the same one for a purpose. The pair reveals nothing about the
 * secret.
 */
KeyPair keypair_derive(const char *secret, const char *purpose);
bool key_is_valid(const char *key);
bool keypair_from_secret(const char *secret, KeyPair *pair);
/* The error is ERROR_NOT_FOUND if there is no such file. */
bool keypair_load(const char *path, KeyPair *pair, GError **error);
bool keypair_save(const char *path, const KeyPair *pair, GError **error);
