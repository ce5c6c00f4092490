/* Bringing a store of an earlier format up to STORE_FORMAT. */
#pragma once

#include "broker/store/store.h"

/*
 * Call this after store_open, before any rule runs. All the steps and the new format's number are stored in
 * one commit, so a crash leaves either the old format or the new one. It writes nothing to a current store.
 */
bool rules_migrate(Store *store, GError **error);
