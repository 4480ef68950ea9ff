/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One transfer by p2p-probe: its arguments, and what its output means. */

#include "helper.h"
#include "model/transfer.h"

struct helper_request {
	const char *from, *to; /* addresses, or P2P_HOST */
	unsigned vendor;
	enum p2p_method method;
	uint64_t size, timeout;
	bool force;
	const char *title; /* for the line of progress on a terminal */
};

struct helper_answer {
	enum p2p_result result; /* never slow, which takes a ceiling to tell */
	enum p2p_method method;
	const char *detail;
	const char *fabric;       /* what was used in place of PCIe, or NULL */
	struct p2p_strings rates; /* "copy engine 26.1" */
	uint64_t mb_per_s;        /* the best of them, or 0 */
	uint64_t least_mb_per_s;
	uint64_t latency_ns; /* or 0 */
	bool moved_data;     /* it got that far */
	bool interrupted;
	pid_t survivor; /* the helper, if it could not be killed */
};

/* Its strings live in the cli's arena. */
struct helper_answer run_transfer(struct cli *cli, const struct helper_request *request);
