/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/transfer.h"

const char *const p2p_result_names[] = { "skipped", "ok",   "slow",    "refused",
					 "error",   "hang", "corrupt", NULL };
const char *const p2p_method_names[] = { "all", "copy", "kernel", "collective", NULL };
const char *const p2p_way_names[] = { "write", "read", "flag", "copy", "both", "ipc", NULL };
