/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine.h"
#include "source/boot-loader.h"
#include "source/host.h"
#include "source/iomem.h"
#include "source/sysfs.h"
#include "store/fix-record.h"
#include "store/group-tests.h"
#include "store/preparation.h"
#include "store/regression.h"
#include "store/transfers.h"

#define ALL_CLASSES (~0U)
#define LOG_LIFETIME (10 * SECOND)

int p2p_engine_new(const char *root, const char *conf, struct p2p_engine **ret,
		   struct p2p_error *err)
{
	AUTO(p2p_engine_freep) struct p2p_engine *engine = calloc(1, sizeof(*engine));

	if (!engine)
		return p2p_fail_memory(err);
	engine->config.settings = P2P_SETTINGS_DEFAULT;
	p2p_store_init(&engine->store, &engine->root);

	int r = p2p_root_init(&engine->root, root, err);
	if (r < 0)
		return r;
	r = p2p_data_init(&engine->data, conf, err);
	if (r < 0)
		return r;
	p2p_host_read_identity(&engine->root, &engine->arena, &engine->identity);
	engine->state.boot_id = engine->identity.boot_id;
	*ret = STEAL(engine);
	return 0;
}

void p2p_engine_free(struct p2p_engine *engine)
{
	if (!engine)
		return;
	p2p_names_done(&engine->names);
	p2p_state_done(&engine->state);
	p2p_store_done(&engine->store);
	p2p_config_done(&engine->config);
	p2p_arena_done(&engine->arena);
	p2p_data_done(&engine->data);
	p2p_root_done(&engine->root);
	free(engine);
}

int p2p_engine_configure(struct p2p_engine *engine, struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_host host = {};

	/* The host may have been renamed since we started. */
	p2p_host_read_identity(&engine->root, &arena, &host);
	return p2p_config_load(&engine->config, &engine->data, &engine->root, &host, err);
}

static unsigned peer_classes(const struct p2p_policy *policy)
{
	/* GPUs and their RDMA NICs are reported on under any policy. */
	unsigned classes = 1U << P2P_CLASS_GPU | 1U << P2P_CLASS_RDMA;

	EACH(rule, policy->peers)
		classes |= rule->rule.match.classes ?: ALL_CLASSES;
	return classes;
}

static int read_sysfs(const struct p2p_engine *engine, unsigned classes,
		      const struct p2p_facts *previous, struct p2p_facts **ret,
		      struct p2p_error *err)
{
	const struct p2p_sysfs_request request = {
		.root = &engine->root,
		.hardware = &engine->data.hardware,
		.classes = classes,
		.previous = previous,
	};

	return p2p_sysfs_read(&request, ret, err);
}

int p2p_engine_read(const struct p2p_engine *engine, struct p2p_facts **ret, struct p2p_error *err)
{
	return read_sysfs(engine, peer_classes(engine->config.policy), NULL, ret, err);
}

int p2p_engine_read_everything(const struct p2p_engine *engine, struct p2p_facts **ret,
			       struct p2p_error *err)
{
	return read_sysfs(engine, ALL_CLASSES, NULL, ret, err);
}

int p2p_engine_read_without_waking(const struct p2p_engine *engine,
				   const struct p2p_facts *previous, struct p2p_facts **ret,
				   struct p2p_error *err)
{
	return read_sysfs(engine, peer_classes(engine->config.policy), previous, ret, err);
}

void p2p_engine_read_history(struct p2p_engine *engine, struct p2p_facts *facts, uint64_t now)
{
	struct p2p_fix_record record = {};
	struct p2p_error err;

	if (!engine->loader)
		engine->loader = p2p_loader_detect(&engine->root, facts->host.cmdline);
	facts->host.loader = engine->loader;
	p2p_fix_record_load(&engine->root, &facts->arena, &record, &err);
	facts->fix_is_unfinished = record.unfinished;
	facts->fixed = record.unfinished ? (struct p2p_fixed_parameters){} : record.parameters;
	facts->regression = p2p_regression_load(&engine->root, &facts->arena);
	facts->preparation = p2p_preparation_load(&engine->root, &facts->arena);
	p2p_transfers_read(&engine->root, facts);
	p2p_group_tests_read(&engine->root, facts);

	if (now >= engine->log_stale_at) {
		p2p_kernel_log_read_journal(&engine->log, &engine->root, facts->host.boot_id);
		engine->log_stale_at =
			now + MIN(LOG_LIFETIME, engine->config.settings.recheck_interval);
	}
	p2p_kernel_log_assign(&engine->log, facts);
	if (engine->log.read_until)
		facts->source.provides |= P2P_PROVIDES_KERNEL_LOG;
}

struct p2p_inputs p2p_engine_inputs(const struct p2p_engine *engine,
				    const struct p2p_snapshot *snap, uint64_t now)
{
	return (struct p2p_inputs){
		.snap = snap,
		.data = &engine->data,
		.config = &engine->config,
		.ledger = &engine->state.ledger,
		.memory = &engine->state.memory,
		.pause = engine->store.pause,
		.now = now,
		.date = time(NULL),
	};
}

int p2p_engine_prepare_inputs(const struct p2p_engine *engine, struct p2p_arena *arena,
			      const struct p2p_facts *facts, struct p2p_prepare_inputs *ret,
			      struct p2p_error *err)
{
	struct p2p_prepare_inputs in = {
		.arena = arena,
		.snap = p2p_snapshot_make(arena, facts, &engine->data.hardware),
		.policy = engine->config.policy,
		.hardware = &engine->data.hardware,
		.memory = p2p_iomem_read(&engine->root, arena),
	};

	/* With only a part of the tree, a disk could be taken away unseen. */
	if (facts->incomplete)
		return p2p_fail(err, -EIO, "%s", facts->incomplete);
	p2p_root_list(&engine->root, "/sys/bus/pci/drivers", arena, &in.loaded_drivers);
	if (!in.snap || p2p_peers_find(arena, in.snap, in.policy, &in.peers) < 0)
		return p2p_fail_memory(err);
	*ret = in;
	return 0;
}

int p2p_engine_diagnose_file(struct p2p_engine *engine, struct p2p_arena *arena,
			     const struct p2p_facts *facts, struct p2p_diagnosis *ret,
			     struct p2p_error *err)
{
	static const struct p2p_state nothing_saved;
	const struct p2p_snapshot *snap = p2p_snapshot_make(arena, facts, &engine->data.hardware);

	if (!snap)
		return p2p_fail_memory(err);

	struct p2p_inputs inputs = p2p_engine_inputs(engine, snap, p2p_now());
	inputs.ledger = &nothing_saved.ledger;
	inputs.memory = &nothing_saved.memory;
	inputs.pause = (struct p2p_pause){};
	return p2p_diagnose(arena, &inputs, &engine->names, ret, err);
}
