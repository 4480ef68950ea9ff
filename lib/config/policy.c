/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The policy schema: one file's YAML, checked and laid over the policy so far. */

#include <ctype.h>
#include <fnmatch.h>

#include "config/policy-cmdline.h"
#include "config/policy.h"
#include "config/yaml-value.h"
#include "model/codes.h"
#include "model/kinds.h"

#define MAX_RULES 4096

const char *const p2p_want_names[] = { "clear", "no-redirect", "keep", NULL };
const char *const p2p_bar_want_names[] = { "auto", "any", NULL };
const char *const p2p_iommu_want_names[] = {
	"auto", "passthrough", "translated", "off", "any", NULL
};

enum rule_kind {
	ACS_RULE, /* matches ports */
	PEER_RULE,
};

struct reader {
	struct p2p_yaml *yaml;
	const struct p2p_policy_source *source;
	struct p2p_policy *policy;
	struct p2p_arena *scratch;
};

static void read_families(struct reader *r, const struct p2p_node *node, struct p2p_match *match)
{
	struct p2p_strings words = {};
	unsigned index = 0;

	EACH(family, r->source->data->hardware.families)
		P2P_APPEND(r->scratch, words, family->name);
	P2P_APPEND(r->scratch, words, "any");
	P2P_APPEND(r->scratch, words, NULL);
	if (r->scratch->failed || !words.items) {
		p2p_yaml_fail_memory(r->yaml);
		return;
	}
	EACH_YAML(item, node) {
		p2p_yaml_word(r->yaml, item, words.items, &index);
		P2P_APPEND(r->yaml->arena, match->families, words.items[index]);
	}
}

static void read_addresses(struct reader *r, const struct p2p_node *node, struct p2p_match *match)
{
	EACH_YAML(item, node) {
		p2p_address address = 0;

		p2p_yaml_address(r->yaml, item, &address);
		P2P_APPEND(r->yaml->arena, match->addresses, address);
	}
}

static void read_port_types(struct reader *r, const struct p2p_node *node, unsigned *ret_types)
{
	static const char *const ports[] = { "root", "downstream", NULL };
	static const enum p2p_type types[] = { P2P_TYPE_ROOT, P2P_TYPE_DOWNSTREAM };

	EACH_YAML(item, node) {
		unsigned index = 0;

		p2p_yaml_word(r->yaml, item, ports, &index);
		*ret_types |= 1U << types[index];
	}
}

/* The first class stands for all other devices, and a policy cannot name it. */
static void read_classes(struct reader *r, const struct p2p_node *node, unsigned *ret_classes)
{
	unsigned flags = 0;

	p2p_yaml_flags(r->yaml, node, p2p_class_names + 1, &flags);
	*ret_classes = flags << 1;
}

static void check_match_key(struct reader *r, enum rule_kind kind, const char *key,
			    const struct p2p_node *value)
{
	bool for_ports = streq(key, "switch") || streq(key, "port") || streq(key, "leads-to");

	if (!value)
		return;
	if (!p2p_yaml_item(value, 0))
		p2p_yaml_fail(r->yaml, value, "'%s' has no value", key);
	else if (kind == ACS_RULE && streq(key, "class"))
		p2p_yaml_fail(r->yaml, value, "a port has no 'class'; did you mean 'leads-to'?");
	else if (kind == PEER_RULE && for_ports)
		p2p_yaml_fail(r->yaml, value,
			      "'%s' matches ports, not peers; did you mean 'class'?", key);
}

static void read_match(struct reader *r, const struct p2p_node *node, enum rule_kind kind,
		       struct p2p_match *match)
{
	static const char *const keys[] = { "id",   "address",  "class", "switch",
					    "port", "leads-to", NULL };

	p2p_yaml_check_keys(r->yaml, node, keys);
	if (!node->children.count)
		p2p_yaml_fail(r->yaml, node,
			      "an empty 'match' would match everything; say which devices");
	for (const char *const *key = keys; *key; key++)
		check_match_key(r, kind, *key, p2p_yaml_get(node, *key));

	p2p_yaml_ids(r->yaml, p2p_yaml_get(node, "id"), &match->ids);
	read_addresses(r, p2p_yaml_get(node, "address"), match);
	read_families(r, p2p_yaml_get(node, "switch"), match);
	read_port_types(r, p2p_yaml_get(node, "port"), &match->ports);
	read_classes(r, p2p_yaml_get(node, "class"), &match->classes);
	read_classes(r, p2p_yaml_get(node, "leads-to"), &match->leads_to);
}

/* Reads the keys that both kinds of rule have. The default name is FILE:LINE:COLUMN. */
static void read_rule(struct reader *r, const struct p2p_node *node, enum rule_kind kind,
		      struct p2p_rule *rule)
{
	const struct p2p_node *match = p2p_yaml_get(node, "match");

	if (!match) {
		p2p_yaml_fail(r->yaml, node, "this rule has no 'match'");
		return;
	}
	if (r->policy->acs.count + r->policy->peers.count >= MAX_RULES)
		p2p_yaml_fail(r->yaml, node, "more than %d rules", MAX_RULES);
	rule->file = r->yaml->path;
	rule->name = p2p_format(r->yaml->arena, "%s:%zu:%zu", basename(rule->file), node->line,
				node->column);
	p2p_yaml_string(r->yaml, p2p_yaml_get(node, "name"), &rule->name);
	read_match(r, match, kind, &rule->match);
}

/* Appends a rule, and removes any earlier one of the same name. */
#define PUT_RULE(arena, list, new)                                                                 \
	do {                                                                                       \
		size_t kept = 0;                                                                   \
		EACH(old, list)                                                                    \
			if (!streq(old->rule.name, (new).rule.name))                               \
				(list).items[kept++] = *old;                                       \
		(list).count = kept;                                                               \
		P2P_APPEND(arena, list, new);                                                      \
	} while (0)

static void read_bits(struct reader *r, const struct p2p_node *node, struct p2p_acs_rule *rule)
{
	p2p_yaml_check_keys(r->yaml, node, p2p_acs_bit_names);
	rule->want = P2P_WANT_BITS;
	for (unsigned bit = 0; p2p_acs_bit_names[bit]; bit++) {
		enum p2p_tristate value = P2P_UNKNOWN;

		p2p_yaml_bool(r->yaml, p2p_yaml_get(node, p2p_acs_bit_names[bit]), &value);
		if (value != P2P_UNKNOWN)
			rule->mask |= 1U << bit;
		if (value == P2P_YES)
			rule->value |= 1U << bit;
	}
	if (!rule->mask)
		p2p_yaml_fail(r->yaml, node, "this 'want' names no bit; did you mean 'keep'?");
}

static void read_want(struct reader *r, const struct p2p_node *node, struct p2p_acs_rule *rule)
{
	static const uint16_t masks[] = { [P2P_WANT_CLEAR] = P2P_ACS_BITS,
					  [P2P_WANT_NO_REDIRECT] = P2P_ACS_REDIRECT,
					  [P2P_WANT_KEEP] = 0 };

	if (node->kind == P2P_NODE_MAP) {
		read_bits(r, node, rule);
		return;
	}
	p2p_yaml_word(r->yaml, node, p2p_want_names, &rule->want);
	rule->mask = masks[rule->want];
}

/* Whether the file has a shipped profile's name, with or without a number before it. */
static bool is_profile(const struct reader *r)
{
	const char *name = basename(r->yaml->path);
	const char *path = p2p_format(r->scratch, "%s/profiles/%s", r->source->data->folder,
				      name + strspn(name, "0123456789-"));

	return access(path, F_OK) == 0;
}

static bool is_shipped_or_by_fix(const struct reader *r)
{
	return startswith(r->yaml->path, r->source->data->policy_folder) ||
	       startswith(basename(r->yaml->path), P2P_FIX_DROP_IN);
}

/* Whether `later` may clear a bit that `earlier` leaves on. */
static bool may_widen(const struct p2p_acs_rule *later, const struct p2p_acs_rule *earlier)
{
	uint16_t cleared_later = later->mask & ~later->value;
	uint16_t cleared_earlier = earlier->mask & ~earlier->value;
	unsigned later_ports = later->rule.match.ports, earlier_ports = earlier->rule.match.ports;

	/* A rule replaces the earlier one of its name, and may match more ports than that did. */
	if (streq(later->rule.name, earlier->rule.name))
		return cleared_later;
	if (later_ports && earlier_ports && !(later_ports & earlier_ports))
		return false;
	return cleared_later & ~cleared_earlier;
}

/* A profile that is copied under its own name sorts after every numbered drop-in. */
static void warn_of_widening(struct reader *r, const struct p2p_acs_rule *rule)
{
	EACH(earlier, r->policy->acs)
		if (earlier->by_owner && may_widen(rule, earlier))
			P2P_APPEND(
				r->yaml->arena, r->yaml->warnings,
				p2p_format(
					r->yaml->arena,
					"%s overrides rule '%s' in %s, and may open ports that it leaves shut; begin the profile's name with " P2P_FIRST_DROP_IN
					", or take its 'acs' section out",
					r->yaml->path, earlier->rule.name, earlier->rule.file));
}

static void read_acs_rule(struct reader *r, const struct p2p_node *node)
{
	static const char *const keys[] = { "name", "match", "want", NULL };
	const struct p2p_node *want = p2p_yaml_get(node, "want");
	bool from_profile = is_profile(r);
	struct p2p_acs_rule rule = { .by_owner = !from_profile && !is_shipped_or_by_fix(r) };

	p2p_yaml_check_keys(r->yaml, node, keys);
	read_rule(r, node, ACS_RULE, &rule.rule);
	if (want)
		read_want(r, want, &rule);
	else
		p2p_yaml_fail(r->yaml, node,
			      "this rule has no 'want': clear, no-redirect, keep or a map of bits");
	if (r->yaml->result == 0 && from_profile)
		warn_of_widening(r, &rule);
	PUT_RULE(r->yaml->arena, r->policy->acs, rule);
}

static void read_bar(struct reader *r, const struct p2p_node *node, struct p2p_peer_rule *rule)
{
	if (node && isdigit((uint8_t)node->text[0])) {
		rule->bar = P2P_BAR_SIZE;
		p2p_yaml_size(r->yaml, node, &rule->bar_bytes);
	} else {
		p2p_yaml_word(r->yaml, node, p2p_bar_want_names, &rule->bar);
	}
}

/* A number that may have a prefix, as in Gen4 and x16. */
static void read_link_number(struct reader *r, const struct p2p_node *node, const char *prefix,
			     uint64_t most, uint64_t *ret)
{
	if (!node)
		return;

	struct p2p_node number = *node;
	size_t length = strlen(prefix);
	if (strncasecmp(number.text, prefix, length) == 0 && number.text[length]) {
		number.text += length;
		number.text += strspn(number.text, " ");
	}
	p2p_yaml_count(r->yaml, &number, 1, most, ret);
}

static void read_link(struct reader *r, const struct p2p_node *node, struct p2p_peer_rule *rule)
{
	static const char *const keys[] = { "generation", "width", NULL };

	p2p_yaml_check_keys(r->yaml, node, keys);
	read_link_number(r, p2p_yaml_get(node, "generation"), "gen", 6, &rule->generation);
	read_link_number(r, p2p_yaml_get(node, "width"), "x", 32, &rule->width);
}

static void read_peer_rule(struct reader *r, const struct p2p_node *node)
{
	static const char *const keys[] = { "name", "match", "count", "bar", "link", NULL };
	const struct p2p_node *count = p2p_yaml_get(node, "count");
	struct p2p_peer_rule rule = { .counted = count != NULL };

	p2p_yaml_check_keys(r->yaml, node, keys);
	read_rule(r, node, PEER_RULE, &rule.rule);
	p2p_yaml_count(r->yaml, count, 0, P2P_MAX_FUNCTIONS, &rule.count);
	read_bar(r, p2p_yaml_get(node, "bar"), &rule);
	read_link(r, p2p_yaml_get(node, "link"), &rule);
	PUT_RULE(r->yaml->arena, r->policy->peers, rule);
}

static void read_code(struct reader *r, const struct p2p_node *node, const char **ret)
{
	struct p2p_strings codes = {};
	unsigned index = 0;

	if (!node)
		return;
	for (size_t i = 0; i < P2P_KIND_COUNT; i++)
		P2P_APPEND(r->scratch, codes, p2p_finding_kinds[i].code);
	EACH(advisory, r->source->data->advisories)
		P2P_APPEND(r->scratch, codes, advisory->code);
	P2P_APPEND(r->scratch, codes, NULL);
	if (r->scratch->failed || !codes.items) {
		p2p_yaml_fail_memory(r->yaml);
		return;
	}
	p2p_yaml_word(r->yaml, node, codes.items, &index);
	*ret = codes.items[index];
}

static void read_ignore(struct reader *r, const struct p2p_node *node)
{
	static const char *const keys[] = { "check", "code", "device", NULL };
	const struct p2p_node *check = p2p_yaml_get(node, "check");
	const struct p2p_node *code = p2p_yaml_get(node, "code");
	const struct p2p_node *device = p2p_yaml_get(node, "device");
	struct p2p_ignore ignore = { .by_device = device != NULL };

	p2p_yaml_check_keys(r->yaml, node, keys);
	if (check) {
		unsigned index = 0;

		p2p_yaml_word(r->yaml, check, p2p_check_names, &index);
		ignore.check = p2p_check_names[index];
	}
	read_code(r, code, &ignore.code);
	p2p_yaml_address(r->yaml, device, &ignore.device);
	if (!check && !code && !device)
		p2p_yaml_fail(r->yaml, node, "an 'ignore' entry needs 'check', 'code' or 'device'");
	if (r->policy->ignore.count >= MAX_RULES)
		p2p_yaml_fail(r->yaml, node, "more than %d 'ignore' entries", MAX_RULES);
	P2P_APPEND(r->yaml->arena, r->policy->ignore, ignore);
}

static void read_each(struct reader *r, const struct p2p_node *list,
		      void (*read)(struct reader *, const struct p2p_node *))
{
	EACH_YAML(item, list) {
		if (r->yaml->result < 0)
			return;
		read(r, item);
	}
}

/* Whether a fact about the machine matches any of the globs. `fact` is NULL if it is not known. */
static enum p2p_tristate fact_matches(struct reader *r, const struct p2p_node *node,
				      const char *fact)
{
	struct p2p_strings globs = {};

	if (!node)
		return P2P_YES;
	p2p_yaml_strings(r->yaml, node, &globs);
	if (!fact)
		return P2P_UNKNOWN;
	EACH(glob, globs)
		if (fnmatch(*glob, fact, FNM_CASEFOLD) == 0)
			return P2P_YES;
	return P2P_NO;
}

/* Returns whether the file applies to this machine. */
static enum p2p_tristate read_machine(struct reader *r, const struct p2p_node *node)
{
	static const char *const keys[] = { "hostname", "board", "product", NULL };
	const struct p2p_host *host = r->source->host;

	p2p_yaml_check_keys(r->yaml, node, keys);

	enum p2p_tristate hostname =
		fact_matches(r, p2p_yaml_get(node, "hostname"), host->hostname);
	enum p2p_tristate board = fact_matches(r, p2p_yaml_get(node, "board"), host->board);
	enum p2p_tristate product = fact_matches(r, p2p_yaml_get(node, "product"), host->product);

	if (hostname == P2P_NO || board == P2P_NO || product == P2P_NO)
		return P2P_NO;
	if (hostname == P2P_YES && board == P2P_YES && product == P2P_YES)
		return P2P_YES;
	return P2P_UNKNOWN;
}

static void check_version(struct reader *r, const struct p2p_node *node)
{
	if (node && !streq(node->text, "1") && !streq(node->text, "1.0"))
		p2p_yaml_fail(r->yaml, node,
			      "unknown policy version '%.20s'; this program reads version 1",
			      node->text);
}

static void read_vfio(struct reader *r, const struct p2p_node *node)
{
	static const char *const words[] = { "protect", "ignore", NULL };
	unsigned index = 0;

	if (!node)
		return;
	p2p_yaml_word(r->yaml, node, words, &index);
	r->policy->ignore_vfio = streq(words[index], "ignore");
}

static void read_prepare(struct reader *r, const struct p2p_node *node)
{
	p2p_yaml_check_keys(r->yaml, node, p2p_prepare_task_names);
	for (size_t task = 0; task < P2P_PREPARE_TASKS; task++)
		p2p_yaml_bool(r->yaml, p2p_yaml_get(node, p2p_prepare_task_names[task]),
			      &r->policy->prepare[task]);
}

static void read_sections(struct reader *r, const struct p2p_node *node)
{
	read_each(r, p2p_yaml_get(node, "acs"), read_acs_rule);
	read_each(r, p2p_yaml_get(node, "peers"), read_peer_rule);
	p2p_yaml_word(r->yaml, p2p_yaml_get(node, "iommu"), p2p_iommu_want_names,
		      &r->policy->iommu);
	read_vfio(r, p2p_yaml_get(node, "vfio"));
	read_prepare(r, p2p_yaml_get(node, "prepare"));
	p2p_policy_read_cmdline(r->yaml, p2p_yaml_get(node, "cmdline"), &r->policy->cmdline);
	read_each(r, p2p_yaml_get(node, "ignore"), read_ignore);
}

static void read_document(struct reader *r, const struct p2p_node *node)
{
	static const char *const keys[] = { "acs",     "peers",  "iommu",   "vfio",    "cmdline",
					    "prepare", "ignore", "machine", "version", NULL };
	struct p2p_yaml *yaml = r->yaml;

	p2p_yaml_check_keys(yaml, node, keys);

	enum p2p_tristate applies = read_machine(r, p2p_yaml_get(node, "machine"));
	check_version(r, p2p_yaml_get(node, "version"));
	if (applies == P2P_YES) {
		P2P_APPEND(yaml->arena, r->policy->files, yaml->path);
		read_sections(r, node);
		return;
	}
	P2P_APPEND(yaml->arena, r->policy->skipped, yaml->path);
	if (applies == P2P_UNKNOWN)
		P2P_APPEND(yaml->arena, r->policy->undecided, yaml->path);

	/* A file for another machine is still checked, so that a fleet sees a typo on any host. */
	struct p2p_policy discarded = {};
	struct reader checker = *r;
	checker.policy = &discarded;
	read_sections(&checker, node);
}

int p2p_policy_add(struct p2p_policy *policy, const struct p2p_policy_source *source,
		   const char *path, struct p2p_buffer *text, struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_yaml yaml = {
		.path = p2p_import(&policy->arena, path),
		.arena = &policy->arena,
		.err = err,
	};
	struct reader r = {
		.yaml = &yaml, .source = source, .policy = policy, .scratch = &scratch
	};
	const struct p2p_node *document = NULL;

	if (p2p_yaml_parse(&yaml, text, &scratch, &document) == 0)
		read_document(&r, document);
	EACH(warning, yaml.warnings)
		P2P_APPEND(&policy->arena, policy->warnings, *warning);
	if (policy->arena.failed)
		return p2p_fail_memory(err);
	return yaml.result;
}

void p2p_policy_free(struct p2p_policy *policy)
{
	if (!policy)
		return;
	p2p_arena_done(&policy->arena);
	free(policy);
}
