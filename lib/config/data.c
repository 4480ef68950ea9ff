/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The files that ship with the program: hardware.yaml and advisories.yaml. */

#include <libgen.h>

#include "config/data.h"
#include "config/yaml-value.h"
#include "model/route.h"

typedef void (*node_reader)(struct p2p_yaml *yaml, const struct p2p_node *node,
			    struct p2p_data *data);

static void read_each(struct p2p_yaml *yaml, const struct p2p_node *list, node_reader read,
		      struct p2p_data *data)
{
	EACH_YAML(item, list)
		read(yaml, item, data);
}

static void read_family(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_data *data)
{
	static const char *const keys[] = { "family", "id", "names", NULL };
	struct p2p_family family = {};

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "family"), &family.name);
	p2p_yaml_ids(yaml, p2p_yaml_get(node, "id"), &family.ids);
	p2p_yaml_strings(yaml, p2p_yaml_get(node, "names"), &family.names);

	if (!family.name || !family.ids.count)
		p2p_yaml_fail(yaml, node, "a switch needs 'family' and 'id'");
	P2P_APPEND(yaml->arena, data->hardware.families, family);
}

static void read_model(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_data *data)
{
	static const char *const keys[] = { "id", "name", "names", "dma-bits", "nvlinks", NULL };
	struct p2p_model model = {};

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_ids(yaml, p2p_yaml_get(node, "id"), &model.ids);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "name"), &model.name);
	p2p_yaml_strings(yaml, p2p_yaml_get(node, "names"), &model.names);
	p2p_yaml_count(yaml, p2p_yaml_get(node, "dma-bits"), 32, 63, &model.dma_bits);
	p2p_yaml_count(yaml, p2p_yaml_get(node, "nvlinks"), 1, 64, &model.nvlinks);

	if (!model.ids.count)
		p2p_yaml_fail(yaml, node, "a model needs 'id'");
	P2P_APPEND(yaml->arena, data->hardware.models, model);
}

static void read_host_bridge(struct p2p_yaml *yaml, const struct p2p_node *node,
			     struct p2p_data *data)
{
	static const char *const keys[] = { "id", "p2p", NULL };
	static const char *const words[] = { "unknown",  "carries",  "within", "newer",
					     "unlisted", "disputed", NULL };
	struct p2p_host_bridge bridge = {};

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_ids(yaml, p2p_yaml_get(node, "id"), &bridge.ids);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "p2p"), words, &bridge.support);

	P2P_APPEND(yaml->arena, data->hardware.host_bridges, bridge);
}

static void read_vendor(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_data *data)
{
	static const char *const keys[] = { "id", "names", NULL };
	struct p2p_vendor vendor = {};
	struct p2p_ids ids = {};

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_ids(yaml, p2p_yaml_get(node, "id"), &ids);
	p2p_yaml_strings(yaml, p2p_yaml_get(node, "names"), &vendor.names);

	vendor.id = ids.count ? ids.items[0].vendor : 0;
	P2P_APPEND(yaml->arena, data->hardware.vendors, vendor);
}

static void read_chip(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_data *data)
{
	static const char *const keys[] = { "chip", "id", NULL };
	struct p2p_family chip = { .name = "" };

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "chip"), &chip.name);
	p2p_yaml_ids(yaml, p2p_yaml_get(node, "id"), &chip.ids);

	P2P_APPEND(yaml->arena, data->hardware.chips, chip);
}

static struct p2p_vram read_vram_row(struct p2p_yaml *yaml, const struct p2p_node *node)
{
	static const char *const keys[] = { "size", "id", NULL };
	struct p2p_vram vram = {};

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_size(yaml, p2p_yaml_get(node, "size"), &vram.bytes);
	p2p_yaml_ids(yaml, p2p_yaml_get(node, "id"), &vram.ids);
	return vram;
}

static void read_vram(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_data *data)
{
	P2P_APPEND(yaml->arena, data->hardware.vram, read_vram_row(yaml, node));
}

static void read_vram_at_most(struct p2p_yaml *yaml, const struct p2p_node *node,
			      struct p2p_data *data)
{
	P2P_APPEND(yaml->arena, data->hardware.vram_at_most, read_vram_row(yaml, node));
}

static void read_xids(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_data *data)
{
	static const char *const keys[] = { "codes", "cause", "meaning", NULL };
	static const char *const causes[] = { "application", "driver", "hardware", NULL };
	struct p2p_xid xid = { .meaning = "" };

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "cause"), causes, &xid.cause);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "meaning"), &xid.meaning);
	EACH_YAML(code, p2p_yaml_get(node, "codes")) {
		p2p_yaml_count(yaml, code, 1, P2P_XIDS - 1, &xid.code);
		P2P_APPEND(yaml->arena, data->hardware.xids, xid);
	}
}

static void read_hardware(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_data *data)
{
	struct p2p_hardware *hw = &data->hardware;
	const struct {
		const char *key;
		node_reader read_row; /* for a table */
		struct p2p_ids *ids;  /* for a list of IDs */
	} sections[] = {
		{ "switches", read_family },
		{ "models", read_model },
		{ "chips", read_chip },
		{ "vram", read_vram },
		{ "vram-at-most", read_vram_at_most },
		{ "host-bridges", read_host_bridge },
		{ "vendors", read_vendor },
		{ "xids", read_xids },
		{ "gpus", .ids = &hw->gpus },
		{ "not-gpus", .ids = &hw->not_gpus },
		{ "switch-functions", .ids = &hw->switch_functions },
		{ "card-bridges", .ids = &hw->card_bridges },
		{ "chipsets", .ids = &hw->chipsets },
		{ "external", .ids = &hw->external },
		{ "emulated", .ids = &hw->emulated },
		{ "linkable", .ids = &hw->linkable },
		{ "unlinkable", .ids = &hw->unlinkable },
		{ "linked-in-pairs", .ids = &hw->linked_in_pairs },
		{ "nvswitches", .ids = &hw->nvswitches },
		{ "switched-gpus", .ids = &hw->switched_gpus },
		{ "fixed-bars", .ids = &hw->fixed_bars },
		{ "need-atomics", .ids = &hw->need_atomics },
		{ "coherent-gpus", .ids = &hw->coherent_gpus },
		{ "grace", .ids = &hw->grace },
		{ "no-p2p-across-sockets", .ids = &hw->no_p2p_across_sockets },
		{ "rdma-needs-bridge", .ids = &hw->rdma_needs_bridge },
	};
	const char *keys[ELEMENTS(sections) + 2] = { "rdma-drivers" };

	for (size_t i = 0; i < ELEMENTS(sections); i++)
		keys[i + 1] = sections[i].key;
	p2p_yaml_check_keys(yaml, node, keys);
	if (!p2p_yaml_get(node, "switches") || !p2p_yaml_get(node, "gpus"))
		p2p_yaml_fail(yaml, node, "'switches' or 'gpus' is missing");

	p2p_yaml_strings(yaml, p2p_yaml_get(node, "rdma-drivers"), &hw->rdma_drivers);
	for (size_t i = 0; i < ELEMENTS(sections); i++) {
		const struct p2p_node *section = p2p_yaml_get(node, sections[i].key);

		if (sections[i].read_row)
			read_each(yaml, section, sections[i].read_row, data);
		else
			p2p_yaml_ids(yaml, section, sections[i].ids);
	}
}

static void read_versions(struct p2p_yaml *yaml, const struct p2p_node *node,
			  struct p2p_versions *versions)
{
	static const char *const keys[] = { "from", "before", NULL };

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "from"), &versions->from);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "before"), &versions->before);
}

static void read_advisory_match(struct p2p_yaml *yaml, const struct p2p_node *node,
				struct p2p_advisory *advisory)
{
	static const char *const keys[] = { "id",       "with",      "route",   "switch",
					    "count",    "driver",    "version", "kernel",
					    "relation", "root-port", "nvml",    NULL };
	static const char *const answers[] = { "none", "granted", "refused", NULL };
	static const char *const partners[] = { "gpu", "nic", NULL };
	unsigned partner = 0;

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "with"), partners, &partner);
	advisory->with_nic = streq(partners[partner], "nic");
	p2p_yaml_string(yaml, p2p_yaml_get(node, "switch"), &advisory->switch_family);
	p2p_yaml_count(yaml, p2p_yaml_get(node, "count"), 1, P2P_MAX_FUNCTIONS, &advisory->count);
	p2p_yaml_ids(yaml, p2p_yaml_get(node, "id"), &advisory->ids);
	p2p_yaml_flags(yaml, p2p_yaml_get(node, "route"), p2p_route_names, &advisory->routes);
	p2p_yaml_flags(yaml, p2p_yaml_get(node, "relation"), p2p_relation_names,
		       &advisory->relations);
	p2p_yaml_flags(yaml, p2p_yaml_get(node, "nvml"), answers, &advisory->answers);
	p2p_yaml_ids(yaml, p2p_yaml_get(node, "root-port"), &advisory->root_ports);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "driver"), &advisory->driver);
	read_versions(yaml, p2p_yaml_get(node, "version"), &advisory->version);
	read_versions(yaml, p2p_yaml_get(node, "kernel"), &advisory->kernel);
}

static void read_advisory(struct p2p_yaml *yaml, const struct p2p_node *node, struct p2p_data *data)
{
	static const char *const keys[] = { "code",    "match",      "severity",   "verdict",
					    "profile", "parameters", "along-with", "text",
					    "remedy",  "source",     "about",      NULL };
	static const char *const severities[] = { "info", "warn", NULL };
	static const char *const subjects[] = { "host", "jobs", NULL };
	struct p2p_advisory advisory = { .code = "" };
	unsigned severity = 0, subject = 0;

	p2p_yaml_check_keys(yaml, node, keys);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "code"), &advisory.code);
	read_advisory_match(yaml, p2p_yaml_get(node, "match"), &advisory);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "severity"), severities, &severity);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "about"), subjects, &subject);
	p2p_yaml_word(yaml, p2p_yaml_get(node, "verdict"), p2p_verdict_names, &advisory.verdict);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "profile"), &advisory.profile);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "parameters"), &advisory.parameters);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "along-with"), &advisory.along_with);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "text"), &advisory.text);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "remedy"), &advisory.remedy);
	p2p_yaml_string(yaml, p2p_yaml_get(node, "source"), &advisory.source);

	if (!startswith(advisory.code, "advisory.") || !advisory.ids.count || !advisory.text ||
	    !advisory.remedy)
		p2p_yaml_fail(
			yaml, node,
			"an advisory needs 'code: advisory.NAME', an 'id' to match, 'text' and 'remedy'");
	advisory.for_jobs = streq(subjects[subject], "jobs");
	advisory.warn = streq(severities[severity], "warn");
	P2P_APPEND(yaml->arena, data->advisories, advisory);
}

static void read_hardware_file(struct p2p_yaml *yaml, const struct p2p_node *node, void *userdata)
{
	read_each(yaml, node, read_hardware, userdata);
}

static void read_advisories(struct p2p_yaml *yaml, const struct p2p_node *node, void *userdata)
{
	read_each(yaml, node, read_advisory, userdata);
}

int p2p_data_load(const struct p2p_data *data, const char *name, struct p2p_arena *arena,
		  p2p_document_reader *read, void *userdata, struct p2p_error *err)
{
	const char *path = p2p_format(arena, "%s/%s", data->folder, name);
	struct p2p_yaml yaml = { .path = path, .arena = arena, .err = err };
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const struct p2p_node *document = NULL;

	int r = p2p_config_file_read(NULL, path, &text, err);
	if (r < 0)
		return r;
	r = p2p_yaml_parse(&yaml, &text, &scratch, &document);
	if (r < 0)
		return r;
	read(&yaml, document, userdata);
	return yaml.result;
}

static const char *resolve_path(struct p2p_arena *arena, const char *folder, const char *relative)
{
	const char *path = p2p_format(arena, "%s/%s", folder, relative);
	AUTO(freep) char *real = realpath(path, NULL);

	return real ? p2p_format(arena, "%s", real) : path;
}

static int find_folders(struct p2p_data *data, const char *conf, struct p2p_error *err)
{
	AUTO(freep) char *program = realpath("/proc/self/exe", NULL);
	struct p2p_arena *arena = &data->arena;

	if (!program)
		return p2p_fail(err, -errno,
				"cannot find the running program in /proc/self/exe: %m");

	/* A build tree has conf/ beside the programs. For the rest, Meson works the paths out. */
	char *here = dirname(program);
	if (!conf && access(resolve_path(arena, here, "conf/hardware.yaml"), F_OK) == 0)
		conf = resolve_path(arena, here, "conf");
	if (conf) {
		data->folder = conf;
		data->policy_folder = resolve_path(arena, conf, "policy.d");
		data->probe = resolve_path(arena, here, "p2p-probe");
	} else {
		data->folder = resolve_path(arena, here, RELATIVE_DATA_DIR);
		data->policy_folder = resolve_path(arena, here, RELATIVE_POLICY_DIR);
		data->probe = resolve_path(arena, here, RELATIVE_PROBE_DIR "/p2p-probe");
	}
	data->prefix = p2p_format(arena, "%s", dirname(here));
	return 0;
}

int p2p_data_init(struct p2p_data *data, const char *conf, struct p2p_error *err)
{
	*data = (struct p2p_data){};

	int r = find_folders(data, conf, err);
	if (r < 0)
		return r;
	r = p2p_data_load(data, "hardware.yaml", &data->arena, read_hardware_file, data, err);
	if (r < 0)
		return r;
	r = p2p_data_load(data, "advisories.yaml", &data->arena, read_advisories, data, err);
	if (r < 0)
		return r;
	if (data->arena.failed)
		return p2p_fail_memory(err);
	if (!data->hardware.families.count)
		return p2p_fail(err, -EINVAL, "%s/hardware.yaml: empty", data->folder);
	return 0;
}

void p2p_data_done(struct p2p_data *data)
{
	p2p_arena_done(&data->arena);
}
