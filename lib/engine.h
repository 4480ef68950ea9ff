/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "diagnose.h"
#include "plan/inputs.h"
#include "prepare/inputs.h"
#include "source/kernel-log.h"
#include "source/names.h"
#include "store/store.h"

/* What a program keeps about its machine: configuration, saved state and caches. */
struct p2p_engine {
	struct p2p_root root;
	struct p2p_data data;
	struct p2p_arena arena;
	struct p2p_host identity;

	struct p2p_config config;
	struct p2p_store store;
	struct p2p_state state;
	struct p2p_names names;
	struct p2p_kernel_log log;
	enum p2p_loader loader; /* asked once, since EFI variables are slow to read */
	uint64_t log_stale_at;  /* when the journal is next worth reading; 0 for at once */
};

/* `root` is NULL for the real one, and `conf` for the data that ships with the program. */
int p2p_engine_new(const char *root, const char *conf, struct p2p_engine **ret,
		   struct p2p_error *err);
void p2p_engine_free(struct p2p_engine *engine);
DEFINE_AUTO(struct p2p_engine *, p2p_engine_free)

/*
 * Runs p2p_config_load() for the machine. Plans and inspections made before it point into the old
 * policy, and must not be used again; facts, findings and reports may.
 */
int p2p_engine_configure(struct p2p_engine *engine, struct p2p_error *err);

/* These fail only for want of memory. The first reads as much as the policy needs. */
int p2p_engine_read(const struct p2p_engine *engine, struct p2p_facts **ret, struct p2p_error *err);
int p2p_engine_read_everything(const struct p2p_engine *engine, struct p2p_facts **ret,
			       struct p2p_error *err);

/* Wakes nothing: a sleeping function's registers are taken from `previous`. */
int p2p_engine_read_without_waking(const struct p2p_engine *engine,
				   const struct p2p_facts *previous, struct p2p_facts **ret,
				   struct p2p_error *err);

/*
 * Adds what booted the machine, what was fixed, what got worse, and what the kernel has logged.
 * These are slow or below /var, and no write depends on them, so they are apart from the rest. It
 * looks in the journal again only every few seconds.
 */
void p2p_engine_read_history(struct p2p_engine *engine, struct p2p_facts *facts, uint64_t now);

/* The inputs of a plan or a diagnosis: the snapshot, the configuration and the saved state. */
struct p2p_inputs p2p_engine_inputs(const struct p2p_engine *engine,
				    const struct p2p_snapshot *snap, uint64_t now);

/* Likewise for the plans of p2pd-prepare. The facts are from p2p_engine_read_everything(). */
int p2p_engine_prepare_inputs(const struct p2p_engine *engine, struct p2p_arena *arena,
			      const struct p2p_facts *facts, struct p2p_prepare_inputs *ret,
			      struct p2p_error *err);

/* Diagnoses another machine, or an earlier boot, by this policy and with no saved state. */
int p2p_engine_diagnose_file(struct p2p_engine *engine, struct p2p_arena *arena,
			     const struct p2p_facts *facts, struct p2p_diagnosis *ret,
			     struct p2p_error *err);
