/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <syslog.h>

#include "base/number.h"
#include "base/root.h"

#define P2P_SETTINGS_PATH "/etc/p2pd/p2pd.conf"

struct p2p_settings {
	bool audit;
	uint64_t poll_interval, recheck_interval;
	int log_level; /* a syslog priority */
};

#define P2P_SETTINGS_DEFAULT                                                                       \
	((struct p2p_settings){                                                                    \
		.poll_interval = SECOND, .recheck_interval = MINUTE, .log_level = LOG_INFO })

/* A missing file gives the defaults. */
int p2p_settings_load(const struct p2p_root *root, struct p2p_settings *ret, struct p2p_error *err);
int p2p_settings_parse(const char *path, struct p2p_buffer *text, struct p2p_settings *ret,
		       struct p2p_error *err);
