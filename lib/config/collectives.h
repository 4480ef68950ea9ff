/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The settings that can make NCCL and RCCL work, and their known messages: collectives.yaml. */

#include "config/data.h"

enum p2p_job_symptom {
	P2P_SYMPTOM_ERROR,
	P2P_SYMPTOM_HANG,
	P2P_SYMPTOM_CORRUPT,
	P2P_SYMPTOM_UNUSED, /* it works, but leaves a sound P2P path unused */
	P2P_SYMPTOM_IPC,    /* two processes cannot share a buffer, with no library involved */
	P2P_SYMPTOM_NOTE,   /* none: healthy jobs get the message too */
	P2P_SYMPTOM_HINT,   /* the same, but it may explain a hang */
};

struct p2p_job_setting {
	const char *assignment; /* NAME=VALUE */
	const char *reason;
	const char *library; /* nccl or rccl; NULL for both */
	unsigned symptoms;   /* a bit for each that it may cure */
	enum p2p_job_limit {
		P2P_LIMITS_NOTHING,
		P2P_LIMITS_CPU, /* it ends P2P across the CPU */
		P2P_LIMITS_ALL,
	} limits;
};

/* A line of the log that names a cause. */
struct p2p_job_message {
	struct p2p_strings fragments; /* any one of them */
	const char *assignment;       /* of the setting that cures it; or NULL */
	const char *cause, *cure;     /* the latter, if that setting does not help */
	unsigned symptoms;            /* those that it explains */
};

/* What `p2pctl env` says of a program, where no variable of the library helps. */
struct p2p_job_program {
	enum p2p_job_topic {
		P2P_TOPIC_PEER_CODE,
		P2P_TOPIC_UUID,
	} topic;
	const char *text, *source;
};

struct p2p_job_data {
	LIST(struct p2p_job_setting) settings; /* least costly first */
	LIST(struct p2p_job_message) messages;
	LIST(struct p2p_job_program) programs;
};

int p2p_job_data_load(const struct p2p_data *data, struct p2p_arena *arena,
		      struct p2p_job_data *ret, struct p2p_error *err);

bool p2p_job_setting_suits(const struct p2p_job_setting *setting, const char *library,
			   enum p2p_job_symptom symptom);

/* These give NULL if there is none. */
const struct p2p_job_setting *p2p_job_setting_find(const struct p2p_job_data *data,
						   const char *assignment);
const struct p2p_job_message *p2p_job_message_in(const struct p2p_job_data *data, const char *line);
const char *p2p_job_message_quote(const struct p2p_job_message *message, const char *line);

/* Whether it is a warning that healthy jobs get too. An unknown one, NULL, is not. */
bool p2p_job_message_is_routine(const struct p2p_job_message *message);

bool p2p_environment_limits_p2p(const struct p2p_job_data *data, struct p2p_strings environment);

/* The value that the environment gives a variable, or NULL. `name` may be an assignment. */
const char *p2p_environment_get(struct p2p_strings environment, const char *name);

/* The environment with this assignment, in place of any other to that variable. */
struct p2p_strings p2p_environment_with(struct p2p_arena *arena, struct p2p_strings environment,
					const char *assignment);
