#include "base/keypair.h"

#include <stdint.h>
#include <string.h>
#include <zmq.h>

#include "base/error.h"
#include "base/files.h"

KeyPair keypair_generate(void)
{
    KeyPair pair;
    if (zmq_curve_keypair(pair.public, pair.secret) != 0)
        g_error("this libzmq was built without CURVE");
    return pair;
}

KeyPair keypair_derive(const char *secret, const char *purpose)
{
    KeyPair pair;
    uint8_t digest[KEY_BYTES];
    gsize size = sizeof digest;
    GHmac *hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret));
    g_hmac_update(hmac, (const guchar *)purpose, -1);
    g_hmac_get_digest(hmac, digest, &size);
    g_hmac_unref(hmac);
    zmq_z85_encode(pair.secret, digest, sizeof digest);
    if (zmq_curve_public(pair.public, pair.secret) != 0)
        g_error("this libzmq was built without CURVE");
    return pair;
}

bool key_is_valid(const char *key)
{
    static const uint8_t ZERO[KEY_BYTES];
    uint8_t bytes[KEY_BYTES];
    return key && strlen(key) == KEY_CHARS && g_str_is_ascii(key) && zmq_z85_decode(bytes, key) &&
           memcmp(bytes, ZERO, KEY_BYTES) != 0;
}

bool keypair_from_secret(const char *secret, KeyPair *pair)
{
    if (!key_is_valid(secret))
        return false;
    g_strlcpy(pair->secret, secret, sizeof pair->secret);
    return zmq_curve_public(pair->public, secret) == 0;
}

bool keypair_load(const char *path, KeyPair *pair, GError **error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &text, NULL, &cause))
        return fail(error, cause->code == G_FILE_ERROR_NOENT ? ERROR_NOT_FOUND : ERROR_STORAGE, "%s",
                    cause->message);
    return keypair_from_secret(g_strstrip(text), pair) ||
           fail(error, ERROR_STORAGE, "%s does not hold a key; restore it, or remove it to get a new one",
                path);
}

bool keypair_save(const char *path, const KeyPair *pair, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *line = g_strconcat(pair->secret, "\n", NULL);
    return folder_make(folder, error) && file_save(path, line, error);
}
