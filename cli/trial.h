/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "test-transfer.h"

/* One row of `p2pctl test`: a transfer in one direction. */
struct trial {
	const struct p2p_report_peer *from, *to; /* one may be NULL, for the host */
	const struct p2p_report_pair *pair;      /* NULL with the host, or if there is none */
	uint64_t ceiling;                        /* MB/s; 0 if none is known or applies */
	struct helper_answer answer;
	const char *errors; /* what the kernel counted or logged meanwhile, or NULL */
};

struct trials {
	struct trial *items;
	size_t count;
};

static inline const char *end_address(const struct p2p_report_peer *end)
{
	return end ? end->address : P2P_HOST;
}

static inline const char *end_label(const struct p2p_report_peer *end)
{
	return end ? end->label : P2P_HOST;
}

/* Shares of the ceiling, in percent. They are judgements, and no hardware has confirmed them. */
#define SHARE_SLOW 40U
#define SHARE_NORMAL 70U
#define SHARE_NORMAL_THROUGH_CPU 50U
#define SHARE_NORMAL_FOR_COLLECTIVES 50U
