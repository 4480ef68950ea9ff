/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <stdio.h>

#include "config/policy-json.h"
#include "verbs.h"

static bool needs_quotes(const char *text)
{
	const char *plain_characters = "abcdefghijklmnopqrstuvwxyzGMT0123456789-_.=";

	return text[strspn(text, plain_characters)] || streq(text, "null");
}

/* YAML's flow style, with quotes only where they are needed. The policy is three levels deep. */
static void print_flow(json_object *value) // NOLINT(misc-no-recursion)
{
	const char *text = json_object_get_string(value), *separator = "";
	json_object_iter member;

	if (json_object_is_type(value, json_type_object)) {
		fputs("{ ", stdout);
		json_object_object_foreachC(value, member) {
			printf("%s%s: ", separator, member.key);
			print_flow(member.val);
			separator = ", ";
		}
		fputs(" }", stdout);
	} else if (json_object_is_type(value, json_type_array)) {
		bool bare = p2p_get_length(value) == 1;

		fputs(bare ? "" : "[", stdout);
		EACH_JSON(item, value) {
			fputs(separator, stdout);
			print_flow(item);
			separator = ", ";
		}
		fputs(bare ? "" : "]", stdout);
	} else if (needs_quotes(text)) {
		fputs(p2p_json_text(value, false), stdout);
	} else {
		fputs(text, stdout);
	}
}

static void print_yaml(json_object *policy)
{
	json_object_iter top, member;

	json_object_object_foreachC(policy, top) {
		bool has_rules = p2p_get_length(top.val) &&
				 json_object_is_type(json_object_array_get_idx(top.val, 0),
						     json_type_object);

		printf("%s:%s", top.key, has_rules ? "" : " ");
		if (!has_rules)
			print_flow(top.val);
		EACH_JSON(rule, has_rules ? top.val : NULL) {
			const char *mark = "-";

			json_object_object_foreachC(rule, member) {
				printf("\n  %s %s: ", mark, member.key);
				print_flow(member.val);
				mark = " ";
			}
		}
		putchar('\n');
	}
}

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

	printf("# Valid. Mode=%s, PollInterval=%" PRIu64 "ms, RecheckInterval=%" PRIu64 "ms\n",
	       p2p_mode_names[settings->audit], settings->poll_interval / MSEC,
	       settings->recheck_interval / MSEC);
	EACH(file, policy->files)
		printf("# From %s\n", *file);
	EACH(file, policy->skipped)
		printf("# Skipped, as it is for another machine: %s\n", *file);
	print_yaml(p2p_get(result, "policy"));
	return EXIT_OK;
}
