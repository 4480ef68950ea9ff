/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "fix-prepare.h"
#include "look.h"

static int plan_setup(struct cli *cli, const struct p2p_fix_context *context,
		      const struct p2p_policy *policy, struct p2p_prepare_setup *ret,
		      struct p2p_error *err)
{
	AUTO(p2p_facts_freep) struct p2p_facts *facts = NULL;
	struct p2p_prepare_inputs in;

	int r = p2p_engine_read_everything(cli->engine, &facts, err);
	if (r < 0)
		return r;
	r = p2p_engine_prepare_inputs(cli->engine, &cli->arena, facts, &in, err);
	if (r < 0)
		return r;
	in.policy = policy;
	in.for_next_boot = true;
	return p2p_prepare_setup_plan(context, &in, cli->engine->data.folder, ret, err);
}

int plan_prepare(struct cli *cli, const struct p2p_fix_context *context,
		 struct p2p_prepare_setup *ret)
{
	struct p2p_config *config = p2p_alloc(&cli->arena, 1, sizeof(*config));
	struct p2p_policy *policy = p2p_alloc(&cli->arena, 1, sizeof(*policy));
	struct p2p_error err;

	if (!config || !policy)
		return complain(EXIT_UNKNOWN, "out of memory");
	if (cli->engine->config.settings.audit)
		return complain(EXIT_FAIL,
				"Mode=audit is set in " P2P_SETTINGS_PATH
				", so p2pd-prepare would do nothing; nothing was changed");
	*policy = p2p_policy_with_prepare(cli->engine->config.policy);
	*config = cli->engine->config;
	config->policy = policy;
	if (plan_setup(cli, context, policy, ret, &err) < 0)
		return complain(EXIT_FAIL, "%s; nothing was changed", err.text);
	cli->facts->preparation =
		p2p_prepare_setup_foresee(ret, &cli->arena, cli->facts->preparation);
	return diagnose_as(cli, config, (struct p2p_request){});
}
