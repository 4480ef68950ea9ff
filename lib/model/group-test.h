/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl test` finds out about several GPUs at once. */

#include "model/transfer.h"

enum p2p_group_kind {
	P2P_GROUP_LOAD,       /* each writes to another */
	P2P_GROUP_COLLECTIVE, /* an all-reduce by NCCL or RCCL */
};

/* How a collective's data went. */
enum p2p_job_transport {
	P2P_VIA_UNKNOWN,
	P2P_VIA_NET,
	P2P_VIA_SHM,
	P2P_VIA_MIXED,
	P2P_VIA_P2P,
};

extern const char *const p2p_group_kind_names[], *const p2p_job_transport_names[];

struct p2p_group_test {
	enum p2p_group_kind kind;
	struct p2p_strings places; /* of its GPUs, from p2p_gpu_place() */
	enum p2p_result result;    /* of a collective, with `environment` */
	enum p2p_result harm;      /* a hang or corruption that P2P is to blame for; or 0 */
	uint64_t mb_per_s;         /* 0 if it was not measured */
	uint64_t bytes;            /* in one move; 0 if it ended before the first */
	const char *detail;        /* what went wrong, if anything did */
	const char *boot_id;
	const char *conditions; /* from p2p_group_conditions() */
	bool is_running;        /* as in struct p2p_transfer */
	bool of_earlier_boot;
	const char *path; /* of the file that it was read from */

	/* Only of a collective. */
	const char *library, *version, *library_path;
	enum p2p_job_transport transport; /* with `environment` */
	struct p2p_strings environment;   /* the settings that it needs */
	struct p2p_strings inherited;     /* those that it was started with */
	const char *cure;                 /* for a cause that the log names */
	bool ran_elsewhere;               /* with --image, a command or --library */
	bool gives_up_p2p;                /* by one of the settings that it needs */
	bool is_searched;                 /* all settings that might help have been tried */

	/* Of the attempt that went wrong. */
	enum p2p_job_transport fault_transport;
	uint64_t fault_p2p_percent; /* of its connections */
};

/* For one that was read from a file. */
static inline bool p2p_group_test_is_whole(const struct p2p_group_test *test)
{
	return test->result && (!test->harm || test->harm >= P2P_RESULT_HANG);
}

/* The harm counts even if a setting then made it work. */
static inline enum p2p_result p2p_group_test_outcome(const struct p2p_group_test *test)
{
	return test->harm ?: test->result;
}

static inline bool p2p_group_test_is_fault(const struct p2p_group_test *test)
{
	return test->harm || test->result > P2P_RESULT_OK;
}

/* NCCL for nccl, and RCCL for rccl. */
const char *p2p_library_title(const char *library);

/* Such as "by P2P" or "through host memory". */
const char *p2p_job_transport_phrase(enum p2p_job_transport transport);
