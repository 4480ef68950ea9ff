/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "check/check.h"
#include "config/settings.h"
#include "enforce/store.h"
#include "source/kernel-log.h"
#include "source/names.h"

/* What lasts from one pass to the next: configuration, saved state, caches. */
struct p2p_engine {
	struct p2p_root root;
	struct p2p_data data;
	struct p2p_arena arena;
	struct p2p_host identity;

	struct p2p_settings settings;
	struct p2p_policy *policy;
	struct p2p_error config_error; /* the latest load's, or zeroed */
	bool frozen; /* no load has worked, and `policy` is only the shipped one */

	struct p2p_store store;
	struct p2p_state state;
	struct p2p_names names;
	struct p2p_faults faults;
};

/* `root` is NULL for the real one, and `conf` for the data that ships with the program. */
int p2p_engine_new(const char *root, const char *conf, struct p2p_engine **ret,
		   struct p2p_error *err);
void p2p_engine_free(struct p2p_engine *engine);
DEFINE_AUTO(struct p2p_engine *, p2p_engine_free)

/*
 * Reads the host's settings and drop-ins. If they are broken, that is noted in `config_error` and
 * what was in force stays. Fails only if there is no policy left to run with. Passes made with
 * the old policy must not be used afterwards, except for their snapshot and report.
 */
int p2p_engine_configure(struct p2p_engine *engine, struct p2p_error *err);

/* Takes the shipped policy with these files laid over it, for the machine that `host` describes. */
int p2p_engine_use_policy(struct p2p_engine *engine, const struct p2p_host *host,
			  struct p2p_strings files, struct p2p_error *err);

#define P2P_AUDIT_REFUSAL "Mode=audit is set in " P2P_SETTINGS_PATH ", so nothing is written"

enum p2p_intent {
	P2P_INTENT_LOOK,     /* write nothing */
	P2P_INTENT_MAINTAIN, /* do what the mode says */
	P2P_INTENT_APPLY,    /* end a pause first */
	P2P_INTENT_RESTORE,  /* begin one */
};

struct p2p_request {
	enum p2p_intent intent;
	bool dry_run;
	bool watching; /* the daemon's: it keeps history */
	bool timed;    /* wake nothing */
	bool retry;    /* try failed ports again now */
	bool read_journal;
	bool read_all; /* every function's registers, not just bridges' and possible peers' */
	const struct p2p_snapshot *previous;
	uint64_t now;
};

struct p2p_pass {
	struct p2p_arena arena;
	struct p2p_snapshot *snap;
	struct p2p_inspection inspection;
	json_object *report;
	bool first_in_boot; /* the daemon's first with a sound policy */
	uint64_t due;       /* when time alone will change the outcome, or UINT64_MAX */
};

/*
 * Snapshot, plan, apply, check, report. `file`, which it takes over, stands in for the machine and
 * is never written to. What goes wrong with the machine is a finding: it fails only for want of
 * memory, or with EBUSY if it should write and another writer has the lock.
 */
int p2p_pass_run(struct p2p_engine *engine, const struct p2p_request *request,
		 struct p2p_snapshot *file, struct p2p_pass **ret, struct p2p_error *err);
void p2p_pass_free(struct p2p_pass *pass);
DEFINE_AUTO(struct p2p_pass *, p2p_pass_free)
