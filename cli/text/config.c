/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <stdio.h>

#include "text/config.h"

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

void print_config(const struct p2p_config *config, json_object *merged_policy)
{
	const struct p2p_settings *settings = &config->settings;
	const struct p2p_policy *policy = config->policy;

	printf("# Valid. Mode=%s, PollInterval=%" PRIu64 "ms, RecheckInterval=%" PRIu64 "ms\n",
	       p2p_mode_names[settings->audit], settings->poll_interval / MSEC,
	       settings->recheck_interval / MSEC);
	EACH(file, policy->files)
		printf("# From %s\n", *file);
	EACH(file, policy->skipped)
		printf("# Skipped, as it is for another machine: %s\n", *file);
	print_yaml(merged_policy);
}
