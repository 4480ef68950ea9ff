/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The policy schema: one file's YAML, checked and laid over the policy so far. */

#include <ctype.h>
#include <fnmatch.h>

#include "check/codes.h"
#include "config/policy.h"
#include "config/yaml-tree.h"

#define MAX_RULES 4096

const char *const p2p_want_names[] = { "clear", "no-redirect", "keep", NULL };
const char *const p2p_bar_want_names[] = { "auto", "any", NULL };
const char *const p2p_iommu_want_names[] = {
	"auto", "passthrough", "translated", "off", "any", NULL
};

struct reader {
	struct p2p_yaml yaml;
	const struct p2p_policy_source *source;
	struct p2p_policy *policy;
	struct p2p_arena *scratch;
};

static int read_families(struct reader *r, const struct p2p_node *node, struct p2p_match *match)
{
	struct p2p_strings words = {};
	unsigned index = 0;

	EACH(family, r->source->data->hardware.families)
		P2P_APPEND(r->scratch, words, family->name);
	P2P_APPEND(r->scratch, words, "any");
	P2P_APPEND(r->scratch, words, NULL);
	if (r->scratch->failed || !words.items)
		return p2p_fail_memory(r->yaml.err);
	EACH_YAML(item, node) {
		int result = p2p_yaml_word(&r->yaml, item, words.items, &index);

		if (result < 0)
			return result;
		P2P_APPEND(r->yaml.arena, match->families, words.items[index]);
	}
	return 0;
}

static int read_addresses(struct reader *r, const struct p2p_node *node, struct p2p_match *match)
{
	EACH_YAML(item, node) {
		p2p_address address = 0;
		int result = p2p_yaml_address(&r->yaml, item, &address);

		if (result < 0)
			return result;
		P2P_APPEND(r->yaml.arena, match->addresses, address);
	}
	return 0;
}

static int read_match(struct reader *r, const struct p2p_node *node, bool for_ports,
		      struct p2p_match *match)
{
	enum {
		ID,
		ADDRESS,
		CLASS,
		SWITCH,
		PORT,
		LEADS_TO
	};
	static const char *const keys[] = { "id",   "address",  "class", "switch",
					    "port", "leads-to", NULL };
	static const char *const ports[] = { "root", "downstream", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	const struct p2p_yaml *yaml = &r->yaml;
	unsigned port = 0;

	int result = p2p_yaml_map(yaml, node, keys, values);
	if (result < 0)
		return result;
	if (!node->children.count)
		return p2p_yaml_fail(yaml, node,
				     "an empty 'match' would match everything; say which devices");
	for (unsigned i = 0; keys[i]; i++) {
		if (values[i] && !p2p_yaml_item(values[i], 0))
			return p2p_yaml_fail(yaml, values[i], "'%s' has no value", keys[i]);
		if (values[i] && for_ports && i == CLASS)
			return p2p_yaml_fail(yaml, values[i],
					     "a port has no 'class'; did you mean 'leads-to'?");
		if (values[i] && !for_ports && i >= SWITCH)
			return p2p_yaml_fail(yaml, values[i],
					     "'%s' matches ports, not peers; did you mean 'class'?",
					     keys[i]);
	}
	result = p2p_yaml_ids(yaml, values[ID], &match->ids)
		?: read_addresses(r, values[ADDRESS], match)
		?: read_families(r, values[SWITCH], match)
		?: p2p_yaml_flags(yaml, values[PORT], ports, &port)
		?: p2p_yaml_flags(yaml, values[CLASS], p2p_class_names + 1, &match->classes)
		?: p2p_yaml_flags(yaml, values[LEADS_TO], p2p_class_names + 1, &match->leads_to);
	match->ports =
		(port & 1 ? 1U << P2P_TYPE_ROOT : 0) | (port & 2 ? 1U << P2P_TYPE_DOWNSTREAM : 0);
	match->classes <<= 1;
	match->leads_to <<= 1;
	return result;
}

/* `values` starts with the rule's name and match. A rule with no name is called by its place. */
static int read_rule(struct reader *r, const struct p2p_node *node, const struct p2p_node **values,
		     bool for_ports, struct p2p_rule *rule)
{
	if (!values[1])
		return p2p_yaml_fail(&r->yaml, node, "this rule has no 'match'");
	if (r->policy->acs.count + r->policy->peers.count >= MAX_RULES)
		return p2p_yaml_fail(&r->yaml, node, "more than %d rules", MAX_RULES);
	rule->file = r->yaml.path;
	rule->name = p2p_format(r->yaml.arena, "%s:%zu:%zu", basename(rule->file), node->line,
				node->column);
	return p2p_yaml_string(&r->yaml, values[0], &rule->name)
		       ?: read_match(r, values[1], for_ports, &rule->match);
}

/* A rule replaces an earlier one of its name, and takes the later place. */
#define PUT_RULE(arena, list, new)                                                                 \
	do {                                                                                       \
		size_t kept = 0;                                                                   \
		EACH(old, list)                                                                    \
			if (!streq(old->rule.name, (new).rule.name))                               \
				(list).items[kept++] = *old;                                       \
		(list).count = kept;                                                               \
		P2P_APPEND(arena, list, new);                                                      \
	} while (0)

static int read_bits(struct reader *r, const struct p2p_node *node, struct p2p_acs_rule *rule)
{
	static const char *const words[] = { "off", "on", "false", "true", "no", "yes", NULL };
	const struct p2p_node *values[8] = {};
	int result = p2p_yaml_map(&r->yaml, node, p2p_acs_bit_names, values);

	rule->want = P2P_WANT_BITS;
	for (unsigned bit = 0; result == 0 && p2p_acs_bit_names[bit]; bit++) {
		unsigned word = 0;

		result = p2p_yaml_word(&r->yaml, values[bit], words, &word);
		rule->mask |= (values[bit] != NULL) << bit;
		rule->value |= (word % 2) << bit;
	}
	if (result == 0 && !rule->mask)
		return p2p_yaml_fail(&r->yaml, node,
				     "this 'want' names no bit; did you mean 'keep'?");
	return result;
}

static int read_want(struct reader *r, const struct p2p_node *node, struct p2p_acs_rule *rule)
{
	static const uint16_t masks[] = { [P2P_WANT_CLEAR] = P2P_ACS_BITS,
					  [P2P_WANT_NO_REDIRECT] = P2P_ACS_REDIRECT,
					  [P2P_WANT_KEEP] = 0 };

	if (node->kind == P2P_NODE_MAP)
		return read_bits(r, node, rule);

	int result = p2p_yaml_word(&r->yaml, node, p2p_want_names, &rule->want);
	rule->mask = masks[rule->want];
	return result;
}

static int read_acs_rule(struct reader *r, const struct p2p_node *node)
{
	static const char *const keys[] = { "name", "match", "want", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_acs_rule rule = {};
	int result = p2p_yaml_map(&r->yaml, node, keys, values)
			     ?: read_rule(r, node, values, true, &rule.rule);

	if (result == 0 && !values[2])
		return p2p_yaml_fail(
			&r->yaml, node,
			"this rule has no 'want': clear, no-redirect, keep or a map of bits");
	result = result ?: read_want(r, values[2], &rule);
	if (result == 0)
		PUT_RULE(r->yaml.arena, r->policy->acs, rule);
	return result;
}

static int read_bar(struct reader *r, const struct p2p_node *node, struct p2p_peer_rule *rule)
{
	if (!node || !isdigit((uint8_t)node->text[0]))
		return p2p_yaml_word(&r->yaml, node, p2p_bar_want_names, &rule->bar);
	rule->bar = P2P_BAR_SIZE;
	return p2p_yaml_size(&r->yaml, node, &rule->bar_bytes);
}

/* People write Gen4 and x16. */
static int read_link_number(struct reader *r, const struct p2p_node *node, const char *prefix,
			    uint64_t most, uint64_t *ret)
{
	if (!node)
		return 0;

	struct p2p_node bare = *node;
	if (strncasecmp(bare.text, prefix, strlen(prefix)) == 0 && bare.text[strlen(prefix)])
		bare.text += strlen(prefix) + strspn(bare.text + strlen(prefix), " ");
	return p2p_yaml_count(&r->yaml, &bare, 1, most, ret);
}

static int read_link(struct reader *r, const struct p2p_node *node, struct p2p_peer_rule *rule)
{
	static const char *const keys[] = { "generation", "width", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};

	return p2p_yaml_map(&r->yaml, node, keys, values)
		?: read_link_number(r, values[0], "gen", 6, &rule->generation)
		?: read_link_number(r, values[1], "x", 32, &rule->width);
}

static int read_peer_rule(struct reader *r, const struct p2p_node *node)
{
	enum {
		COUNT = 2,
		BAR,
		LINK
	};
	static const char *const keys[] = { "name", "match", "count", "bar", "link", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_peer_rule rule = {};
	int result = p2p_yaml_map(&r->yaml, node, keys, values)
		?: read_rule(r, node, values, false, &rule.rule)
		?: p2p_yaml_count(&r->yaml, values[COUNT], 0, P2P_MAX_FUNCTIONS, &rule.count)
		?: read_bar(r, values[BAR], &rule)
		?: read_link(r, values[LINK], &rule);

	rule.counted = values[COUNT];
	if (result == 0)
		PUT_RULE(r->yaml.arena, r->policy->peers, rule);
	return result;
}

static int read_code(struct reader *r, const struct p2p_node *node, const char **ret)
{
	struct p2p_strings codes = {};
	unsigned index = 0;

	if (!node)
		return 0;
	for (const char *const *code = p2p_codes; *code; code++)
		P2P_APPEND(r->scratch, codes, *code);
	EACH(advisory, r->source->data->advisories)
		P2P_APPEND(r->scratch, codes, advisory->code);
	P2P_APPEND(r->scratch, codes, NULL);
	if (r->scratch->failed || !codes.items)
		return p2p_fail_memory(r->yaml.err);

	int result = p2p_yaml_word(&r->yaml, node, codes.items, &index);
	*ret = codes.items[index];
	return result;
}

static int read_ignore(struct reader *r, const struct p2p_node *node)
{
	enum {
		CHECK,
		CODE,
		DEVICE
	};
	static const char *const keys[] = { "check", "code", "device", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_ignore ignore = {};
	unsigned check = 0;
	int result = p2p_yaml_map(&r->yaml, node, keys, values)
		?: p2p_yaml_word(&r->yaml, values[CHECK], p2p_check_names, &check)
		?: read_code(r, values[CODE], &ignore.code)
		?: p2p_yaml_address(&r->yaml, values[DEVICE], &ignore.device);

	if (result == 0 && !values[CHECK] && !values[CODE] && !values[DEVICE])
		return p2p_yaml_fail(&r->yaml, node,
				     "an 'ignore' entry needs 'check', 'code' or 'device'");
	if (result == 0 && r->policy->ignore.count >= MAX_RULES)
		return p2p_yaml_fail(&r->yaml, node, "more than %d 'ignore' entries", MAX_RULES);
	ignore.check = values[CHECK] ? p2p_check_names[check] : NULL;
	ignore.by_device = values[DEVICE];
	P2P_APPEND(r->yaml.arena, r->policy->ignore, ignore);
	return result;
}

/* One entry may hold several words, as they would be pasted from a boot line. */
static int read_cmdline(struct reader *r, const struct p2p_node *node)
{
	const char *text = "";
	int result = p2p_yaml_string(&r->yaml, node, &text);
	struct p2p_strings words = p2p_split(r->yaml.arena, text, ' ');

	EACH(word, words) {
		if (r->policy->cmdline.count >= MAX_RULES)
			return p2p_yaml_fail(&r->yaml, node, "more than %d 'cmdline' words",
					     MAX_RULES);
		if (**word && !p2p_strings_have(r->policy->cmdline, *word))
			P2P_APPEND(r->yaml.arena, r->policy->cmdline, *word);
	}
	return result;
}

static int read_each(struct reader *r, const struct p2p_node *list,
		     int (*read)(struct reader *, const struct p2p_node *))
{
	EACH_YAML(item, list) {
		int result = read(r, item);

		if (result < 0)
			return result;
	}
	return 0;
}

static int read_machine(struct reader *r, const struct p2p_node *node, enum p2p_fact *ret_applies)
{
	static const char *const keys[] = { "hostname", "board", "product", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	const struct p2p_host *host = r->source->host;
	const char *facts[] = { host->hostname, host->board, host->product };
	int result = p2p_yaml_map(&r->yaml, node, keys, values);

	*ret_applies = P2P_YES;
	for (size_t i = 0; result == 0 && keys[i]; i++) {
		struct p2p_strings globs = {};
		bool found = false;

		result = p2p_yaml_strings(&r->yaml, values[i], &globs);
		EACH(glob, globs)
			found |= facts[i] && fnmatch(*glob, facts[i], FNM_CASEFOLD) == 0;
		if (values[i] && !found && *ret_applies != P2P_NO)
			*ret_applies = facts[i] ? P2P_NO : P2P_UNKNOWN;
	}
	return result;
}

static int read_document(struct reader *r, const struct p2p_node *node)
{
	enum {
		ACS,
		PEERS,
		IOMMU,
		VFIO,
		CMDLINE,
		IGNORE,
		MACHINE,
		VERSION
	};
	static const char *const keys[] = { "acs",    "peers",   "iommu",   "vfio", "cmdline",
					    "ignore", "machine", "version", NULL };
	static const char *const vfio_words[] = { "protect", "ignore", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_policy discarded = {}, *policy = r->policy;
	unsigned vfio = policy->ignore_vfio;
	enum p2p_fact applies = P2P_YES;

	int result = p2p_yaml_map(&r->yaml, node, keys, values)
			     ?: read_machine(r, values[MACHINE], &applies);
	if (result < 0)
		return result;
	if (values[VERSION] && !streq(values[VERSION]->text, "1") &&
	    !streq(values[VERSION]->text, "1.0"))
		return p2p_yaml_fail(&r->yaml, values[VERSION],
				     "unknown policy version '%.20s'; this program reads version 1",
				     values[VERSION]->text);
	P2P_APPEND(r->yaml.arena, *(applies == P2P_YES ? &policy->files : &policy->skipped),
		   r->yaml.path);
	if (applies == P2P_UNKNOWN)
		P2P_APPEND(r->yaml.arena, policy->undecided, r->yaml.path);

	/* A file for another machine is still checked, so that a fleet sees a typo on any host. */
	struct reader body = *r;
	body.policy = applies == P2P_YES ? policy : &discarded;
	result = read_each(&body, values[ACS], read_acs_rule)
		?: read_each(&body, values[PEERS], read_peer_rule)
		?: p2p_yaml_word(&r->yaml, values[IOMMU], p2p_iommu_want_names, &body.policy->iommu)
		?: p2p_yaml_word(&r->yaml, values[VFIO], vfio_words, &vfio)
		?: read_each(&body, values[CMDLINE], read_cmdline)
		?: read_each(&body, values[IGNORE], read_ignore);
	body.policy->ignore_vfio = vfio;
	return result;
}

int p2p_policy_add(struct p2p_policy *policy, const struct p2p_policy_source *source,
		   const char *path, struct p2p_buffer *text, struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct reader r = {
		.yaml = { p2p_import(&policy->arena, path), &policy->arena, err },
		.source = source,
		.policy = policy,
		.scratch = &scratch,
	};
	const struct p2p_node *document = NULL;
	int result =
		p2p_yaml_parse(&r.yaml, text, &scratch, &document) ?: read_document(&r, document);

	return policy->arena.failed ? p2p_fail_memory(err) : result;
}

void p2p_policy_free(struct p2p_policy *policy)
{
	if (!policy)
		return;
	p2p_arena_done(&policy->arena);
	free(policy);
}
