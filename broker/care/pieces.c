#include "broker/care/pieces.h"

#include <string.h>

#include "broker/rules/tables.h"
#include "broker/store/key.h"

static bool is_in_table(Bytes key, Table table)
{
    Key prefix = KEY(NO_TEAM, table);
    return key.size >= prefix.size && memcmp(key.data, prefix.bytes, prefix.size) == 0;
}

bool sink_put(Sink *sink, const BackupPiece *piece, GError **error)
{
    StoreReport *tally = &sink->tally;
    if (piece->kind == PIECE_HEAD)
        *tally = (StoreReport){.format_version = piece->format, .taken_at = piece->taken_at};
    tally->rows += piece->kind == PIECE_ROW;
    tally->teams += is_in_table(piece->key, TABLE_TEAMS);
    tally->live_teams += is_in_table(piece->key, TABLE_LIVE);
    tally->blobs += piece->kind == PIECE_BLOB && !piece->data.size;
    tally->bytes += (int64_t)(piece->key.size + piece->data.size);
    return !sink->take || sink->take(sink->data, piece, error);
}
