/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What a job should be started with. */

#include "config/collectives.h"
#include "job/host.h"
#include "model/library.h"

enum p2p_launcher {
	P2P_LAUNCH_SH,
	P2P_LAUNCH_DOCKER,
	P2P_LAUNCH_SYSTEMD,
};

extern const char *const p2p_launcher_names[];

struct p2p_launch_request {
	struct p2p_strings names; /* of the GPUs to choose from; none for all */
	size_t count;             /* 0 for all that are named, or all that can work together */
	enum p2p_launcher launcher;
};

/* A variable's value, and where its owner has set it. */
struct p2p_own_setting {
	const char *name, *value, *place;
	enum p2p_level level; /* of P2P, if it asks for one */
};

/* Every assignment and argument in it is a word that needs no quotes. */
struct p2p_launch {
	const struct p2p_job_host *host;
	const struct p2p_job_data *data;
	enum p2p_launcher launcher;

	struct p2p_job_gpus gpus;
	const char *library;              /* nccl or rccl */
	LIST(struct p2p_own_setting) own; /* those that the library would see on the host */

	struct p2p_strings devices;  /* the variables that name the GPUs; none if that is unknown */
	struct p2p_strings numbers;  /* the same, without UUIDs */
	struct p2p_strings settings; /* what else this machine needs */
	struct p2p_strings carried;  /* the owner's, which a container or a service would lose */
	struct p2p_strings docker;   /* all arguments for `docker run` */
	struct p2p_strings notes;    /* for people */
	LIST(const struct p2p_report_pair *) without_p2p;
	bool uses_rdma, uses_uuids;
};

void p2p_launch_note(struct p2p_launch *launch, const char *format, ...) PRINTF(2, 3);
void p2p_launch_warn(struct p2p_launch *launch, const char *format, ...) PRINTF(2, 3);

bool p2p_launch_has(const struct p2p_launch *launch, const char *address);

/* NULL if the owner has not set it. `name` may be an assignment. */
const struct p2p_own_setting *p2p_launch_own(const struct p2p_launch *launch, const char *name);

/* These say what becomes of a setting of the owner's that is at odds with the assignment. */
void p2p_launch_override_own(struct p2p_launch *launch, const struct p2p_own_setting *own,
			     const char *assignment);
void p2p_launch_keep_own(struct p2p_launch *launch, const struct p2p_own_setting *own,
			 const char *assignment, const char *reason);

/* Warns if the owner has given the variable another value. */
void p2p_launch_warn_of_override(struct p2p_launch *launch, const char *assignment);

/* Adds a setting that the job needs. It overrides the owner's, with a warning. */
void p2p_launch_require(struct p2p_launch *launch, const char *assignment, const char *reason);

/* Adds one that only makes the job faster. It gives way to the owner's, with a note. */
void p2p_launch_suggest(struct p2p_launch *launch, const char *assignment, const char *reason);

/* For one of the data's settings, which `p2pctl test` has found. */
const char *p2p_launch_tested_reason(const struct p2p_launch *launch, const char *assignment);

/* Visits each two of the job's GPUs. */
#define EACH_JOB_PAIR(pair, launch)                                                                \
	EACH(pair##_a, (launch)->gpus)                                                             \
		EACH(pair##_b, (launch)->gpus)                                                     \
			for (const struct p2p_job_pair *pair =                                     \
				     pair##_a < pair##_b                                           \
					     ? p2p_job_pair((launch)->host, *pair##_a, *pair##_b)  \
					     : NULL;                                               \
			     pair; (pair) = NULL)
