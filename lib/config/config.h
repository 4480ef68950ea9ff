/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "config/policy.h"
#include "config/settings.h"

/* The settings and the policy in force. */
struct p2p_config {
	struct p2p_settings settings;
	struct p2p_policy *policy;
	struct p2p_error error; /* why the latest load failed; zeroed if it worked */
	bool frozen;            /* no load has worked, and `policy` is only the shipped one */
};

void p2p_config_done(struct p2p_config *config);

/*
 * Reads the settings and drop-ins below `root`. If they are broken, that is noted in `error` and
 * what was in force stays. Fails only if there is no policy left to run with.
 */
int p2p_config_load(struct p2p_config *config, const struct p2p_data *data,
		    const struct p2p_root *root, const struct p2p_host *host,
		    struct p2p_error *err);

/* Takes the shipped policy with these files laid over it, for the machine that `host` describes. */
int p2p_config_use_policy(struct p2p_config *config, const struct p2p_data *data,
			  const struct p2p_host *host, struct p2p_strings files,
			  struct p2p_error *err);
