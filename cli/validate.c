/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <stdio.h>

#include "cli.h"

static void add_flags(struct p2p_json to, const char *key, unsigned flags, const char *const *names)
{
	struct p2p_json list = flags ? p2p_json_array(to, key) : to;

	for (unsigned i = 0; names[i]; i++)
		if (flags & 1U << i)
			p2p_json_string(list, NULL, names[i]);
}

static void add_strings(struct p2p_json to, const char *key, struct p2p_strings strings)
{
	struct p2p_json list = p2p_json_array(to, key);

	EACH(string, strings)
		p2p_json_string(list, NULL, *string);
}

static struct p2p_label id_label(const struct p2p_id_range *id)
{
	if (id->first == id->last)
		return p2p_label("%04x:%04x", id->vendor, id->first);
	return id->last - id->first == 0xffff
		       ? p2p_label("%04x:*", id->vendor)
		       : p2p_label("%04x:%04x-%04x", id->vendor, id->first, id->last);
}

static struct p2p_json add_rule(struct p2p_json rules, const struct p2p_rule *rule)
{
	const struct p2p_match *match = &rule->match;
	struct p2p_json to = p2p_json_object(rules, NULL), list = {};

	p2p_json_string(to, "name", rule->name);

	struct p2p_json in = p2p_json_object(to, "match");
	if (match->families.count)
		add_strings(in, "switch", match->families);
	if (match->ids.count)
		list = p2p_json_array(in, "id");
	EACH(id, match->ids)
		p2p_json_string(list, NULL, id_label(id).text);
	if (match->addresses.count)
		list = p2p_json_array(in, "address");
	EACH(address, match->addresses)
		p2p_json_string(list, NULL, p2p_address_label(*address).text);
	add_flags(in, "port", match->ports, p2p_type_names);
	add_flags(in, "class", match->classes, p2p_class_names);
	add_flags(in, "leads-to", match->leads_to, p2p_class_names);
	return to;
}

static void add_acs_rule(struct p2p_json rules, const struct p2p_acs_rule *rule)
{
	struct p2p_json to = add_rule(rules, &rule->rule);

	if (rule->want != P2P_WANT_BITS) {
		p2p_json_string(to, "want", p2p_want_names[rule->want]);
		return;
	}
	to = p2p_json_object(to, "want");
	for (unsigned bit = 0; p2p_acs_bit_names[bit]; bit++)
		if (rule->mask & 1U << bit)
			p2p_json_bool(to, p2p_acs_bit_names[bit], rule->value & 1U << bit);
}

static void add_peer_rule(struct p2p_json rules, const struct p2p_peer_rule *rule)
{
	struct p2p_json to = add_rule(rules, &rule->rule);

	if (rule->counted)
		p2p_json_number(to, "count", rule->count);
	p2p_json_string(to, "bar",
			rule->bar == P2P_BAR_SIZE ? p2p_size_label(rule->bar_bytes).text
						  : p2p_bar_want_names[rule->bar]);
	if (rule->generation || rule->width)
		to = p2p_json_object(to, "link");
	if (rule->generation)
		p2p_json_number(to, "generation", rule->generation);
	if (rule->width)
		p2p_json_number(to, "width", rule->width);
}

static void add_ignore(struct p2p_json to, const struct p2p_ignore *ignore)
{
	if (ignore->check)
		p2p_json_string(to, "check", ignore->check);
	if (ignore->code)
		p2p_json_string(to, "code", ignore->code);
	if (ignore->by_device)
		p2p_json_string(to, "device", p2p_address_label(ignore->device).text);
}

static void add_policy(struct p2p_json to, const struct p2p_policy *policy)
{
	p2p_json_number(to, "version", 1);

	struct p2p_json list = p2p_json_array(to, "acs");
	EACH(rule, policy->acs)
		add_acs_rule(list, rule);
	list = p2p_json_array(to, "peers");
	EACH(rule, policy->peers)
		add_peer_rule(list, rule);
	p2p_json_string(to, "iommu", p2p_iommu_want_names[policy->iommu]);
	p2p_json_string(to, "vfio", policy->ignore_vfio ? "ignore" : "protect");
	add_strings(to, "cmdline", policy->cmdline);
	list = p2p_json_array(to, "ignore");
	EACH(ignore, policy->ignore)
		add_ignore(p2p_json_object(list, NULL), ignore);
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
	} else {
		fputs(text[strspn(text, "abcdefghijklmnopqrstuvwxyzGMT0123456789-_.=")] ||
				      streq(text, "null")
			      ? p2p_json_text(value, false)
			      : text,
		      stdout);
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
			*err = engine->config_error;
		return err->code;
	}
	EACH(path, cli->operands) {
		AUTO(p2p_buffer_done) struct p2p_buffer text = {};

		if (strcasecmp(strrchr(*path, '.') ?: "", ".conf") != 0)
			P2P_APPEND(&cli->arena, policies, *path);
		else if (p2p_config_file_read(NULL, *path, &text, err) < 0 ||
			 p2p_settings_parse(*path, &text, &engine->settings, err) < 0)
			return err->code;
	}
	return p2p_engine_use_policy(engine, &engine->identity, policies, err);
}

int verb_validate(struct cli *cli)
{
	const struct p2p_settings *settings = &cli->engine->settings;
	struct p2p_json root = p2p_json_root(&cli->arena.failed);
	AUTO(json_object_putp) json_object *result = root.node;
	struct p2p_error err;
	int r = load(cli, &err);

	p2p_json_bool(root, "valid", r == 0);
	p2p_json_string(root, "error", r < 0 ? err.text : NULL);
	if (r < 0 && cli->json)
		print_json(result);
	if (r < 0)
		return complain(r == -EINVAL || r == -EFBIG ? EXIT_FAIL : EXIT_USAGE, "%s",
				err.text);

	const struct p2p_policy *policy = cli->engine->policy;
	struct p2p_json to = p2p_json_object(root, "settings");
	p2p_json_string(to, "mode", p2p_mode_names[settings->audit]);
	p2p_json_number(to, "poll_interval_ms", settings->poll_interval / MSEC);
	p2p_json_number(to, "recheck_interval_ms", settings->recheck_interval / MSEC);
	add_strings(root, "files", policy->files);
	add_strings(root, "skipped", policy->skipped);
	add_policy(p2p_json_object(root, "policy"), policy);
	if (cli->json || cli->arena.failed)
		return print_json(result);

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
