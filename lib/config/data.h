/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "config/read.h"
#include "model/codes.h"
#include "model/hardware.h"

/* Something that owners have reported about a kind of machine. */
struct p2p_advisory {
	const char *code, *text, *remedy, *source;
	bool warn;
	enum p2p_verdict verdict;
	const char *profile;                 /* a shipped one that it offers */
	const char *parameters, *along_with; /* as in struct p2p_remedy */
	bool with_nic;                       /* it is about a GPU and a NIC, not two GPUs */
	const char *switch_family;
	uint64_t count; /* of such GPUs in the machine; 0 for any */
	struct p2p_ids ids;
	unsigned routes; /* a bit for each enum p2p_route */
	const char *driver;
	struct p2p_versions {
		const char *from, *before;
	} version, kernel;
};

/* What ships with the program. */
struct p2p_data {
	struct p2p_arena arena;
	const char *folder, *policy_folder;
	const char *probe; /* the helper of `p2pctl test` */
	struct p2p_hardware hardware;
	LIST(struct p2p_advisory) advisories;
};

/* `conf` is a folder like conf/ in the source tree, or NULL for the installed files. */
int p2p_data_init(struct p2p_data *data, const char *conf, struct p2p_error *err);
void p2p_data_done(struct p2p_data *data);
