/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/file.h"
#include "import/capture.h"
#include "import/excerpt.h"
#include "import/host-prefix.h"
#include "import/lspci.h"
#include "import/merge.h"
#include "import/nvidia-smi.h"
#include "import/paste.h"
#include "import/smi-matrix.h"
#include "source/gzip.h"
#include "source/sysfs.h"

#define LSPCI_REMEDY                                                                               \
	"Save the whole output again as root, or use 'p2pctl capture':\n  sudo lspci -nnDvvvxxxx > lspci.txt"
#define ADD_LSPCI_REMEDY                                                                           \
	"Save this too, and give both files with --from; or use 'p2pctl capture':\n  sudo lspci -nnDvvvxxxx > lspci.txt"
#define WHAT_TO_SEND                                                                               \
	"a 'p2pctl capture', the output of 'sudo lspci -nnDvvvxxxx', or an nvidia-bug-report.log.gz"

static bool is_nccl_log(const char *text)
{
	return strstr(text, " NCCL INFO ") || strstr(text, " NCCL WARN ");
}

static bool is_nccl_xml(const char *text)
{
	return strstr(text, "<system version=") || strstr(text, "<graphs version=");
}

/* The first format that detects a text reads it, or refuses it. The last takes the rest. */
static const struct text_format {
	bool (*detect)(const char *text);
	int (*parse)(struct p2p_buffer *text, const struct p2p_hardware *hw,
		     struct p2p_facts *facts, struct p2p_error *err);
	struct p2p_source source;
	const char *refusal; /* in place of a parser */
} formats[] = {
	{
		.detect = p2p_capture_detect,
		.parse = p2p_capture_parse,
		.source.provides =
			P2P_PROVIDES_ALL & ~(P2P_PROVIDES_IDENTITY | P2P_PROVIDES_HOTPLUG),
		.source.unread_remedy = P2P_SYSFS_UNREAD_REMEDY,
		.source.incomplete_remedy = P2P_SYSFS_INCOMPLETE_REMEDY,
	},
	{
		/* A bug report may hold more than lspci output, but nothing is guaranteed. */
		.detect = p2p_lspci_detect,
		.parse = p2p_lspci_parse,
		.source.unread_remedy = LSPCI_REMEDY,
		.source.incomplete_remedy = LSPCI_REMEDY,
	},
	{
		.detect = p2p_lspci_detect_tree,
		.parse = p2p_lspci_parse,
		.source.unread_remedy = ADD_LSPCI_REMEDY,
		.source.incomplete_remedy = ADD_LSPCI_REMEDY,
	},
	{
		.detect = p2p_nvidia_smi_detect,
		.parse = p2p_excerpt_parse,
		.source.unread_remedy = ADD_LSPCI_REMEDY,
		.source.incomplete_remedy = ADD_LSPCI_REMEDY,
	},
	{
		.detect = p2p_nvidia_matrix_detect,
		.parse = p2p_excerpt_parse,
		.source.unread_remedy = ADD_LSPCI_REMEDY,
		.source.incomplete_remedy = ADD_LSPCI_REMEDY,
	},
	{
		.detect = p2p_rocm_matrix_detect,
		.parse = p2p_excerpt_parse,
		.source.unread_remedy = ADD_LSPCI_REMEDY,
		.source.incomplete_remedy = ADD_LSPCI_REMEDY,
	},
	{
		.detect = p2p_excerpt_detect_kernel_log,
		.parse = p2p_excerpt_parse,
		.source.unread_remedy = ADD_LSPCI_REMEDY,
		.source.incomplete_remedy = ADD_LSPCI_REMEDY,
	},
	{
		.detect = is_nccl_log,
		.refusal =
			"this is a log of NCCL or RCCL, which shows what the library chose but not why; send " WHAT_TO_SEND,
	},
	{
		.detect = is_nccl_xml,
		.refusal =
			"this is a topology file of NCCL or RCCL, which shows no ACS, BARs or IOMMU; send " WHAT_TO_SEND,
	},
	{
		.refusal = "no PCI device found; expected " WHAT_TO_SEND,
	},
};

/* Compression that is recognised, by a file's first bytes, and not unpacked. */
static const struct {
	const char *magic, *program;
} compressors[] = {
	{ "\3757zXZ", "xz" },
	{ "\x28\xb5\x2f\xfd", "zstd" },
	{ "BZh91AY", "bzip2" },
};

/* The files of one machine, while they are being read. */
struct inputs {
	struct p2p_buffer capture;
	struct p2p_buffer text; /* all the others, joined */
	struct p2p_host_prefix host;
	bool truncated;
};

static void inputs_done(struct inputs *inputs)
{
	p2p_buffer_done(&inputs->capture);
	p2p_buffer_done(&inputs->text);
}

static const struct text_format *detect_format(const char *text)
{
	const struct text_format *format = formats;

	while (format->detect && !format->detect(text))
		format++;
	return format;
}

static int clean_text(struct p2p_buffer *text, struct p2p_host_prefix *ret_host,
		      struct p2p_error *err)
{
	for (size_t i = 0; i < ELEMENTS(compressors); i++)
		if (startswith(text->data, compressors[i].magic))
			return p2p_fail(
				err, -EINVAL,
				"this is compressed with %s; send it plain or gzipped, or use '%s -dc FILE | p2pctl check --from -'",
				compressors[i].program, compressors[i].program);

	int r = p2p_paste_clean(text, err);
	if (r < 0)
		return r;
	return p2p_host_prefix_strip(text, ret_host, err);
}

static int parse_clean_text(struct p2p_buffer *text, const struct p2p_hardware *hw,
			    struct p2p_facts **ret, struct p2p_error *err)
{
	const struct text_format *format = detect_format(text->data);

	if (format->refusal)
		return p2p_fail(err, -EINVAL, "%s", format->refusal);

	AUTO(p2p_facts_freep) struct p2p_facts *facts = p2p_facts_new(format->source);
	if (!facts)
		return p2p_fail_memory(err);

	int r = format->parse(text, hw, facts, err);
	if (facts->arena.failed)
		return p2p_fail_memory(err);
	if (r < 0)
		return r;
	*ret = STEAL(facts);
	return 0;
}

int p2p_file_parse(struct p2p_buffer *text, const struct p2p_hardware *hw, struct p2p_facts **ret,
		   struct p2p_error *err)
{
	struct p2p_host_prefix host;

	int r = clean_text(text, &host, err);
	if (r < 0)
		return r;
	return parse_clean_text(text, hw, ret, err);
}

static int join_text(struct p2p_buffer *joined, struct p2p_buffer *text, struct p2p_error *err)
{
	static const char separator[] = { '\n', P2P_FILE_SEPARATOR, '\n' };
	size_t size = joined->size + sizeof(separator) + text->size;

	if (!joined->data) {
		*joined = (struct p2p_buffer){ STEAL(text->data), text->size };
		return 0;
	}
	if (size > P2P_FILE_MAX_BYTES)
		return p2p_fail(
			err, -EFBIG,
			"with the files before it, larger than the limit of 256 MiB, unpacked");

	char *grown = realloc(joined->data, size + 1);
	if (!grown)
		return p2p_fail_memory(err);

	/* A blank line before the separator would make a function that is cut off look whole. */
	size_t skip = grown[joined->size - 1] == '\n';
	char *end = mempcpy(grown + joined->size, separator + skip, sizeof(separator) - skip);
	memcpy(end, text->data, text->size + 1);
	*joined = (struct p2p_buffer){ grown, size - skip };
	return 0;
}

static int add_input(struct inputs *inputs, const char *path, struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_host_prefix host;

	int r = p2p_gzip_read(path, &text, err);
	if (r < 0)
		return r;
	inputs->truncated |= r > 0;
	r = clean_text(&text, &host, err);
	if (r < 0)
		return r;
	if (host.name[0] && inputs->host.name[0] && !streq(host.name, inputs->host.name))
		return p2p_fail(err, -EINVAL, "this is from %s, and an earlier file is from %s",
				host.name, inputs->host.name);
	if (host.name[0])
		inputs->host = host;

	const struct text_format *format = detect_format(text.data);
	if (format->refusal)
		return p2p_fail(err, -EINVAL, "%s", format->refusal);
	if (format->parse != p2p_capture_parse)
		return join_text(&inputs->text, &text, err);
	if (!inputs->capture.data)
		inputs->capture = (struct p2p_buffer){ STEAL(text.data), text.size };
	else if (!streq(inputs->capture.data, text.data))
		return p2p_fail(
			err, -EINVAL,
			"this is a second capture, and each is a whole machine; give only one");
	return 0;
}

static int parse_inputs(struct inputs *inputs, const struct p2p_hardware *hw,
			struct p2p_facts **ret, struct p2p_error *err)
{
	AUTO(p2p_facts_freep) struct p2p_facts *capture = NULL;
	AUTO(p2p_facts_freep) struct p2p_facts *text = NULL;

	if (!inputs->capture.data)
		return parse_clean_text(&inputs->text, hw, ret, err);
	if (!inputs->text.data)
		return parse_clean_text(&inputs->capture, hw, ret, err);

	int r = parse_clean_text(&inputs->capture, hw, &capture, err);
	if (r < 0)
		return r;
	r = parse_clean_text(&inputs->text, hw, &text, err);
	if (r < 0)
		return r;
	r = p2p_facts_merge(capture, text, err);
	if (r < 0)
		return r;
	*ret = STEAL(capture);
	return 0;
}

static const char *file_name(const char *path)
{
	return streq(path, "-") ? "standard input" : path;
}

int p2p_files_read(struct p2p_strings paths, const struct p2p_hardware *hw, struct p2p_facts **ret,
		   struct p2p_error *err)
{
	AUTO(inputs_done) struct inputs inputs = {};
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_strings names = {};
	struct p2p_error cause;
	int r;

	EACH(path, paths) {
		r = add_input(&inputs, *path, &cause);
		if (r < 0)
			return p2p_fail(err, r, "%s: %.800s", file_name(*path), cause.text);
		P2P_APPEND(&scratch, names, file_name(*path));
	}
	if (!inputs.capture.data && !inputs.text.data)
		return p2p_fail(err, -EINVAL, "no file to read");
	r = parse_inputs(&inputs, hw, ret, &cause);
	if (r < 0)
		return p2p_fail(err, r, "%s: %.800s", p2p_join(&scratch, names, ", "), cause.text);
	if (inputs.truncated)
		(*ret)->incomplete = "the gzip data is cut off";
	return 0;
}

int p2p_file_read(const char *path, const struct p2p_hardware *hw, struct p2p_facts **ret,
		  struct p2p_error *err)
{
	return p2p_files_read((struct p2p_strings){ &path, 1 }, hw, ret, err);
}
