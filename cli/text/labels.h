/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* How the report's values are spelled in text. */

#include "job/groups.h"

struct p2p_label link_label(const struct p2p_report_link *link);
struct p2p_label ceiling_label(const struct p2p_report_pair *pair);

/* These give `unknown` for a value that is. */
struct p2p_label bar_label(const struct p2p_report_peer *peer, const char *unknown);
struct p2p_label acs_label(const struct p2p_report_port *port, const char *unknown);
const char *relation_label(const struct p2p_report_pair *pair, const char *unknown);

const char *transport_label(enum p2p_transport transport);

/* gpu0, mlx5_0, or else the address itself. */
const char *device_label(const struct p2p_report *report, const char *address);

/* gpu0-3, for their addresses. */
const char *set_label(struct p2p_arena *arena, const struct p2p_report *report,
		      struct p2p_strings addresses);

/* gpu0+gpu1, gpu0-3, or "between gpu0-3 and gpu4-7". */
const char *group_label(struct p2p_arena *arena, const struct p2p_report *report,
			const struct p2p_group *group);

/* The same for several, of which it names only the first few. */
const char *groups_label(struct p2p_arena *arena, const struct p2p_report *report,
			 struct p2p_groups groups);

/* Whether `name` is its address, label or RDMA name. */
bool device_is_called(const struct p2p_report *report, const char *address, const char *name);
