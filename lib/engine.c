/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine.h"
#include "source/host.h"

int p2p_engine_new(const char *root, const char *conf, struct p2p_engine **ret,
		   struct p2p_error *err)
{
	AUTO(p2p_engine_freep) struct p2p_engine *engine = calloc(1, sizeof(*engine));

	if (!engine)
		return p2p_fail_memory(err);
	engine->settings = P2P_SETTINGS_DEFAULT;
	p2p_store_init(&engine->store, &engine->root);

	int r = p2p_root_init(&engine->root, root, err) ?: p2p_data_init(&engine->data, conf, err);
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
	p2p_policy_free(engine->policy);
	p2p_arena_done(&engine->arena);
	p2p_data_done(&engine->data);
	p2p_root_done(&engine->root);
	free(engine);
}

static int load_policy(struct p2p_engine *engine, const struct p2p_policy_source *source,
		       struct p2p_error *err)
{
	struct p2p_policy *policy = NULL;
	int r = p2p_policy_load(source, &policy, err);

	if (r < 0)
		return r;
	p2p_policy_free(engine->policy);
	engine->policy = policy;
	return 0;
}

int p2p_engine_use_policy(struct p2p_engine *engine, const struct p2p_host *host,
			  struct p2p_strings files, struct p2p_error *err)
{
	return load_policy(
		engine,
		&(struct p2p_policy_source){ .data = &engine->data, .host = host, .files = files },
		err);
}

int p2p_engine_configure(struct p2p_engine *engine, struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_settings settings = engine->settings;
	struct p2p_host host = {};
	const struct p2p_policy_source source = { .data = &engine->data,
						  .host = &host,
						  .root = &engine->root };

	p2p_host_read_identity(&engine->root, &arena, &host);

	int r = p2p_settings_load(&engine->root, &settings, &engine->config_error)
			?: load_policy(engine, &source, &engine->config_error);
	if (r == 0 || !engine->policy)
		engine->settings = settings;
	if (r == 0) {
		engine->config_error = (struct p2p_error){};
		engine->frozen = false;
	}
	if (engine->policy)
		return 0;
	engine->frozen = true;
	return p2p_engine_use_policy(engine, &host, (struct p2p_strings){}, err);
}
