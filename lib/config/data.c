/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <libgen.h>

#include "config/data.h"
#include "config/yaml-tree.h"
#include "pci/route.h"

typedef int (*node_reader)(const struct p2p_yaml *yaml, const struct p2p_node *node,
			   struct p2p_data *data);

/* A file that the user names may be a pipe, which must block. */
static int open_file(const struct p2p_root *root, const char *path)
{
	if (root)
		return p2p_root_open(root, path, O_RDONLY);

	int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int p2p_config_file_read(const struct p2p_root *root, const char *path, struct p2p_buffer *ret,
			 struct p2p_error *err)
{
	const char *prefix = root ? root->path : "";
	AUTO(closep) int fd = open_file(root, path);
	int r = fd < 0 ? fd : p2p_read_all(fd, P2P_CONFIG_MAX_BYTES, ret);

	if (r == -EFBIG)
		return p2p_fail(err, r, "%s%s: larger than the limit of 1 MiB", prefix, path);
	if (r == -EXDEV)
		return p2p_fail(err, r, "%s%s: links to a place outside --root", prefix, path);
	return r < 0 ? p2p_fail(err, r, "%s%s: %s", prefix, path, strerror(-r)) : 0;
}

static int read_each(const struct p2p_yaml *yaml, const struct p2p_node *list, node_reader read,
		     struct p2p_data *data)
{
	EACH_YAML(item, list) {
		int r = read(yaml, item, data);

		if (r < 0)
			return r;
	}
	return 0;
}

static int read_family(const struct p2p_yaml *yaml, const struct p2p_node *node,
		       struct p2p_data *data)
{
	static const char *const keys[] = { "family", "id", "names", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_family family = {};
	int r = p2p_yaml_map(yaml, node, keys, values)
		?: p2p_yaml_string(yaml, values[0], &family.name)
		?: p2p_yaml_ids(yaml, values[1], &family.ids)
		?: p2p_yaml_strings(yaml, values[2], &family.names);

	if (r == 0 && (!family.name || !family.ids.count))
		return p2p_yaml_fail(yaml, node, "a switch needs 'family' and 'id'");
	P2P_APPEND(yaml->arena, data->hardware.families, family);
	return r;
}

static int read_model(const struct p2p_yaml *yaml, const struct p2p_node *node,
		      struct p2p_data *data)
{
	static const char *const keys[] = { "id", "name", "names", "vram", "dma-bits", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_model model = {};
	int r = p2p_yaml_map(yaml, node, keys, values)
		?: p2p_yaml_ids(yaml, values[0], &model.ids)
		?: p2p_yaml_string(yaml, values[1], &model.name)
		?: p2p_yaml_strings(yaml, values[2], &model.names)
		?: p2p_yaml_size(yaml, values[3], &model.vram)
		?: p2p_yaml_count(yaml, values[4], 32, 63, &model.dma_bits);

	if (r == 0 && !model.ids.count)
		return p2p_yaml_fail(yaml, node, "a model needs 'id'");
	P2P_APPEND(yaml->arena, data->hardware.models, model);
	return r;
}

static int read_host_bridge(const struct p2p_yaml *yaml, const struct p2p_node *node,
			    struct p2p_data *data)
{
	static const char *const keys[] = { "id", "p2p", NULL };
	static const char *const words[] = { "unknown",  "carries", "within",
					     "unlisted", "refuses", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_host_bridge bridge = {};
	int r = p2p_yaml_map(yaml, node, keys, values)
		?: p2p_yaml_ids(yaml, values[0], &bridge.ids)
		?: p2p_yaml_word(yaml, values[1], words, &bridge.carriage);

	P2P_APPEND(yaml->arena, data->hardware.host_bridges, bridge);
	return r;
}

static int read_vendor(const struct p2p_yaml *yaml, const struct p2p_node *node,
		       struct p2p_data *data)
{
	static const char *const keys[] = { "id", "names", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_vendor vendor = {};
	struct p2p_ids ids = {};
	int r = p2p_yaml_map(yaml, node, keys, values)
		?: p2p_yaml_ids(yaml, values[0], &ids)
		?: p2p_yaml_strings(yaml, values[1], &vendor.names);

	vendor.id = ids.count ? ids.items[0].vendor : 0;
	P2P_APPEND(yaml->arena, data->hardware.vendors, vendor);
	return r;
}

static int read_hardware(const struct p2p_yaml *yaml, const struct p2p_node *node,
			 struct p2p_data *data)
{
	enum {
		SWITCHES,
		MODELS,
		HOST_BRIDGES,
		VENDORS,
		GPUS,
		NOT_GPUS,
		CARD_BRIDGES,
		CHIPSETS,
		EXTERNAL,
		EMULATED
	};
	static const char *const keys[] = {
		"switches",     "models",   "host-bridges", "vendors",  "gpus", "not-gpus",
		"card-bridges", "chipsets", "external",     "emulated", NULL,
	};
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_hardware *hw = &data->hardware;
	int r = p2p_yaml_map(yaml, node, keys, values);

	if (r == 0 && (!values[SWITCHES] || !values[GPUS]))
		return p2p_yaml_fail(yaml, node, "'switches' or 'gpus' is missing");
	return r ?: read_each(yaml, values[SWITCHES], read_family, data)
		?: read_each(yaml, values[MODELS], read_model, data)
		?: read_each(yaml, values[HOST_BRIDGES], read_host_bridge, data)
		?: read_each(yaml, values[VENDORS], read_vendor, data)
		?: p2p_yaml_ids(yaml, values[GPUS], &hw->gpus)
		?: p2p_yaml_ids(yaml, values[NOT_GPUS], &hw->not_gpus)
		?: p2p_yaml_ids(yaml, values[CARD_BRIDGES], &hw->card_bridges)
		?: p2p_yaml_ids(yaml, values[CHIPSETS], &hw->chipsets)
		?: p2p_yaml_ids(yaml, values[EXTERNAL], &hw->external)
		?: p2p_yaml_ids(yaml, values[EMULATED], &hw->emulated);
}

static int read_versions(const struct p2p_yaml *yaml, const struct p2p_node *node,
			 struct p2p_versions *versions)
{
	static const char *const keys[] = { "from", "before", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};

	return p2p_yaml_map(yaml, node, keys, values)
		?: p2p_yaml_string(yaml, values[0], &versions->from)
		?: p2p_yaml_string(yaml, values[1], &versions->before);
}

static int read_advisory_match(const struct p2p_yaml *yaml, const struct p2p_node *node,
			       struct p2p_advisory *advisory)
{
	static const char *const keys[] = { "id", "route", "driver", "version", "kernel", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};

	return p2p_yaml_map(yaml, node, keys, values)
		?: p2p_yaml_ids(yaml, values[0], &advisory->ids)
		?: p2p_yaml_flags(yaml, values[1], p2p_route_names, &advisory->routes)
		?: p2p_yaml_string(yaml, values[2], &advisory->driver)
		?: read_versions(yaml, values[3], &advisory->version)
		?: read_versions(yaml, values[4], &advisory->kernel);
}

static int read_advisory(const struct p2p_yaml *yaml, const struct p2p_node *node,
			 struct p2p_data *data)
{
	enum {
		CODE,
		MATCH,
		SEVERITY,
		TEXT,
		REMEDY,
		SOURCE
	};
	static const char *const keys[] = { "code",   "match",  "severity", "text",
					    "remedy", "source", NULL };
	static const char *const severities[] = { "info", "warn", NULL };
	const struct p2p_node *values[ELEMENTS(keys)] = {};
	struct p2p_advisory advisory = { .code = "" };
	unsigned severity = 0;
	int r = p2p_yaml_map(yaml, node, keys, values)
		?: p2p_yaml_string(yaml, values[CODE], &advisory.code)
		?: read_advisory_match(yaml, values[MATCH], &advisory)
		?: p2p_yaml_word(yaml, values[SEVERITY], severities, &severity)
		?: p2p_yaml_string(yaml, values[TEXT], &advisory.text)
		?: p2p_yaml_string(yaml, values[REMEDY], &advisory.remedy)
		?: p2p_yaml_string(yaml, values[SOURCE], &advisory.source);

	if (r == 0 && (!startswith(advisory.code, "advisory.") || !advisory.ids.count ||
		       !advisory.text || !advisory.remedy))
		return p2p_yaml_fail(
			yaml, node,
			"an advisory needs 'code: advisory.NAME', an 'id' to match, 'text' and 'remedy'");
	advisory.warn = severity;
	P2P_APPEND(yaml->arena, data->advisories, advisory);
	return r;
}

static int load(struct p2p_data *data, const char *name, node_reader read, struct p2p_error *err)
{
	const struct p2p_yaml yaml = { p2p_format(&data->arena, "%s/%s", data->folder, name),
				       &data->arena, err };
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const struct p2p_node *document = NULL;

	return p2p_config_file_read(NULL, yaml.path, &text, err)
		?: p2p_yaml_parse(&yaml, &text, &scratch, &document)
		?: read_each(&yaml, document, read, data);
}

static const char *beside(struct p2p_arena *arena, const char *folder, const char *relative)
{
	const char *path = p2p_format(arena, "%s/%s", folder, relative);
	AUTO(freep) char *real = realpath(path, NULL);

	return real ? p2p_format(arena, "%s", real) : path;
}

static int locate(struct p2p_data *data, const char *conf, struct p2p_error *err)
{
	AUTO(freep) char *program = realpath("/proc/self/exe", NULL);
	struct p2p_arena *arena = &data->arena;

	if (!program)
		return p2p_fail(err, -errno,
				"cannot find the running program in /proc/self/exe: %m");

	/* A build tree has conf/ beside the programs. For the rest, Meson works the paths out. */
	const char *here = dirname(program);
	if (!conf && access(beside(arena, here, "conf/hardware.yaml"), F_OK) == 0)
		conf = beside(arena, here, "conf");
	data->folder = conf ?: beside(arena, here, RELATIVE_DATA_DIR);
	data->policy_folder =
		conf ? beside(arena, conf, "policy.d") : beside(arena, here, RELATIVE_POLICY_DIR);
	return 0;
}

int p2p_data_init(struct p2p_data *data, const char *conf, struct p2p_error *err)
{
	*data = (struct p2p_data){};

	int r = locate(data, conf, err) ?: load(data, "hardware.yaml", read_hardware, err);
	r = r ?: load(data, "advisories.yaml", read_advisory, err);
	if (r == 0 && data->arena.failed)
		return p2p_fail_memory(err);
	if (r == 0 && !data->hardware.families.count)
		return p2p_fail(err, -EINVAL, "%s/hardware.yaml: empty", data->folder);
	return r;
}

void p2p_data_done(struct p2p_data *data)
{
	p2p_arena_done(&data->arena);
}
