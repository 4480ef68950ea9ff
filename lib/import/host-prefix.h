/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"

struct p2p_host_prefix {
	char name[256]; /* empty for none */
};

/*
 * Drops the "node7: " that pdsh and clush put before each line of a cleaned text. `host` is that
 * of the earlier files, and is updated. Fails if there are several hosts.
 */
int p2p_host_prefix_strip(struct p2p_buffer *text, struct p2p_host_prefix *host,
			  struct p2p_error *err);
