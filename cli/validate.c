/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "config/policy-json.h"
#include "text/config.h"
#include "verbs.h"

/* Files named *.conf are settings. With no files, it is the host's own that are checked. */
static int load(struct cli *cli, struct p2p_error *err)
{
	struct p2p_engine *engine = cli->engine;
	struct p2p_strings policies = {};

	if (!cli->operands.count) {
		int r = p2p_engine_configure(engine, err);

		if (r == 0)
			*err = engine->config.error;
		return err->code;
	}
	EACH(path, cli->operands) {
		AUTO(p2p_buffer_done) struct p2p_buffer text = {};

		if (strcasecmp(strrchr(*path, '.') ?: "", ".conf") != 0)
			P2P_APPEND(&cli->arena, policies, *path);
		else if (p2p_config_file_read(NULL, *path, &text, err) < 0 ||
			 p2p_settings_parse(*path, &text, &engine->config.settings, err) < 0)
			return err->code;
	}
	return p2p_config_use_policy(&engine->config, &engine->data, &engine->identity, policies,
				     err);
}

int verb_validate(struct cli *cli)
{
	const struct p2p_settings *settings = &cli->engine->config.settings;
	struct p2p_json root = p2p_json_root(&cli->arena.failed);
	AUTO(json_object_putp) json_object *result = root.node;
	struct p2p_error err;
	int r = load(cli, &err);

	p2p_json_bool(root, "valid", r == 0);
	p2p_json_string(root, "error", r < 0 ? err.text : NULL);
	if (r < 0 && cli->json)
		print_json(result, EXIT_OK);
	if (r < 0)
		return complain(r == -EINVAL || r == -EFBIG ? EXIT_FAIL : EXIT_USAGE, "%s",
				err.text);

	const struct p2p_policy *policy = cli->engine->config.policy;
	struct p2p_json to = p2p_json_object(root, "settings");
	p2p_json_string(to, "mode", p2p_mode_names[settings->audit]);
	p2p_json_number(to, "poll_interval_ms", settings->poll_interval / MSEC);
	p2p_json_number(to, "recheck_interval_ms", settings->recheck_interval / MSEC);
	p2p_json_strings(root, "files", policy->files);
	p2p_json_strings(root, "skipped", policy->skipped);
	p2p_json_strings(root, "warnings", policy->warnings);
	print_warnings(policy->warnings);
	p2p_policy_write(p2p_json_object(root, "policy"), policy);
	if (cli->json || cli->arena.failed)
		return print_json(result, EXIT_OK);

	print_config(&cli->engine->config, p2p_get(result, "policy"));
	return EXIT_OK;
}
