/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "cmdline/cmdline.h"
#include "cmdline/parameters.h"
#include "config/policy-cmdline.h"
#include "config/yaml-value.h"

#define MAX_PARAMETERS 4096

/* In [a=1,2] YAML sees two entries. Whether `node` is likely the rest of the one before it. */
static bool continues(struct p2p_yaml *yaml, const char *text, const struct p2p_node *previous,
		      const struct p2p_node *node)
{
	struct p2p_cmdline parameters = p2p_cmdline_parse(yaml->arena, text);
	const struct p2p_parameter *last =
		parameters.count ? &parameters.items[parameters.count - 1] : NULL;
	size_t name_length = strcspn(node->text, "=");

	if (!last || !last->value || previous->line != node->line || !node->text[0])
		return false;
	if (memchr(node->text, ':', name_length)) /* no parameter's name has one */
		return true;
	if (node->column != previous->column + strlen(previous->text) + 1)
		return false;
	if (p2p_parameter_is_list(last->name))
		return p2p_parameter_takes(last->name, node->text) &&
		       (streq(last->name, "pci") || !node->text[name_length]);
	return isdigit((uint8_t)node->text[0]) || streq(node->text, "multifunction") ||
	       (strstr(last->name, "blacklist") && !node->text[name_length]);
}

static struct p2p_strings read_entries(struct p2p_yaml *yaml, const struct p2p_node *list)
{
	const struct p2p_node *previous = NULL;
	struct p2p_strings entries = {};

	EACH_YAML(node, list) {
		const char **last = entries.count ? &entries.items[entries.count - 1] : NULL;
		const char *text = "";

		p2p_yaml_string(yaml, node, &text);
		if (yaml->result < 0)
			break;
		if (last && previous && continues(yaml, *last, previous, node)) {
			*last = p2p_format(yaml->arena, "%s,%s", *last, text);
			P2P_APPEND(
				yaml->arena, yaml->warnings,
				p2p_format(
					yaml->arena,
					"%s:%zu:%zu: YAML has split %s at a comma; it is read as one kernel parameter, but put it in quotes",
					yaml->path, node->line, node->column, *last));
		} else {
			P2P_APPEND(yaml->arena, entries, text);
		}
		previous = node;
	}
	return entries;
}

/* One entry may hold several parameters, as they would be pasted from a boot line. */
void p2p_policy_read_cmdline(struct p2p_yaml *yaml, const struct p2p_node *list,
			     struct p2p_strings *parameters)
{
	struct p2p_strings entries = read_entries(yaml, list);

	EACH(entry, entries) {
		struct p2p_cmdline line = p2p_cmdline_parse(yaml->arena, *entry);

		EACH(parameter, line) {
			if (parameters->count >= MAX_PARAMETERS) {
				p2p_yaml_fail(yaml, list,
					      "more than %d kernel parameters in 'cmdline'",
					      MAX_PARAMETERS);
				return;
			}
			if (!p2p_strings_have(*parameters, parameter->text))
				P2P_APPEND(yaml->arena, *parameters, parameter->text);
		}
	}
}
