/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/file.h"
#include "import/capture.h"
#include "import/format.h"
#include "import/host-prefix.h"
#include "import/merge.h"
#include "import/missing.h"
#include "import/paste.h"
#include "import/smi-table.h"
#include "source/gzip.h"
#include "source/infer.h"

#define MAX_LINE 8192 /* no format that is read by lines has a longer one */
#define WHAT_TO_SEND                                                                               \
	"a 'p2pctl capture', the output of '" P2P_LSPCI_COMMAND                                    \
	"', an nvidia-bug-report.log.gz, or a job's log"

static bool is_nccl_xml(const char *line)
{
	return strstr(line, "<system version=") || strstr(line, "<graphs version=");
}

static const struct p2p_format nccl_xml = {
	.detect = is_nccl_xml,
	.refusal =
		"this is a topology file of NCCL or RCCL, which shows no ACS, BARs or IOMMU; send " WHAT_TO_SEND,
};

/* Those that tell most come first. */
static const struct p2p_format *const formats[] = {
	&p2p_format_capture,    &p2p_format_lspci,      &p2p_format_lspci_tree,
	&p2p_format_nvidia_smi, &p2p_format_smi_matrix, &p2p_format_kernel_messages,
	&p2p_format_bug_report, &p2p_format_job_log,    &nccl_xml,
};

#define FORMATS ELEMENTS(formats)

/* The files of one machine, while they are being read. */
struct inputs {
	struct p2p_reading reading; /* of all files but a document */
	void *states[FORMATS];
	size_t first_format; /* the index of the first that one of them holds, or FORMATS */
	size_t bytes;

	struct p2p_facts *document;
	struct p2p_buffer document_text;
	struct p2p_host_prefix host;
};

static int inputs_init(struct inputs *inputs, const struct p2p_data *data, struct p2p_error *err)
{
	struct p2p_reading *reading = &inputs->reading;

	*reading = (struct p2p_reading){ p2p_facts_new((struct p2p_source){}), data,
					 &data->hardware, .err = err };
	inputs->first_format = FORMATS;
	for (size_t i = 0; i < FORMATS; i++)
		inputs->states[i] = p2p_alloc(&reading->scratch, 1, formats[i]->state_size);
	return !reading->facts || reading->scratch.failed ? p2p_fail_memory(err) : 0;
}

static void inputs_done(struct inputs *inputs)
{
	for (size_t i = 0; i < FORMATS; i++)
		if (formats[i]->done && inputs->states[i])
			formats[i]->done(inputs->states[i]);
	p2p_arena_done(&inputs->reading.scratch);
	p2p_facts_free(inputs->reading.facts);
	p2p_facts_free(inputs->document);
	p2p_buffer_done(&inputs->document_text);
}

/* The index of the first format that detects any line, or FORMATS. */
static size_t detect_format(struct p2p_buffer text)
{
	size_t first = FORMATS;

	EACH_LINE(line, text)
		for (size_t i = 0; i < first; i++)
			if (formats[i]->detect(line))
				first = i;
	return first;
}

static int parse_lines(struct inputs *inputs, struct p2p_buffer text)
{
	struct p2p_reading *reading = &inputs->reading;

	inputs->bytes += text.size;
	if (inputs->bytes > P2P_FILE_MAX_BYTES)
		return p2p_fail(
			reading->err, -EFBIG,
			"with the files before it, larger than the limit of 256 MiB, unpacked");
	EACH_LINE(line, text) {
		int r = strlen(line) > MAX_LINE ? P2P_LINE_TAKEN : P2P_LINE_PASSED_ON;

		for (size_t i = 0; i < FORMATS && r == P2P_LINE_PASSED_ON; i++)
			if (formats[i]->parse)
				r = formats[i]->parse(reading, inputs->states[i], line);
		if (r < 0)
			return r;
	}
	for (size_t i = 0; i < FORMATS; i++) {
		int r = formats[i]->end_file ? formats[i]->end_file(reading, inputs->states[i]) : 0;

		if (r < 0)
			return r;
	}
	return 0;
}

static int parse_document(struct inputs *inputs, const struct p2p_format *format,
			  struct p2p_buffer *text)
{
	struct p2p_error *err = inputs->reading.err;

	for (char *at = text->data; (at += strlen(at)) < text->data + text->size;)
		*at = '\n';
	if (inputs->document && streq(inputs->document_text.data, text->data))
		return 0;
	if (inputs->document)
		return p2p_fail(
			err, -EINVAL,
			"this is a second capture, and each is a whole machine; give only one");

	inputs->document_text.data = STEAL(text->data);
	inputs->document = p2p_facts_new(format->source);
	if (!inputs->document)
		return p2p_fail_memory(err);

	int r = format->parse_document(inputs->document_text.data, inputs->reading.hw,
				       inputs->document, err);
	return inputs->document->arena.failed ? p2p_fail_memory(err) : r;
}

static int add_text(struct inputs *inputs, struct p2p_buffer *text)
{
	struct p2p_error *err = inputs->reading.err;

	int r = p2p_paste_clean(text, err);
	if (r < 0)
		return r;
	r = p2p_host_prefix_strip(text, &inputs->host, err);
	if (r < 0)
		return r;

	size_t index = detect_format(*text);
	if (index == FORMATS)
		return p2p_fail(err, -EINVAL, "no PCI device found; expected " WHAT_TO_SEND);
	if (formats[index]->refusal)
		return p2p_fail(err, -EINVAL, "%s", formats[index]->refusal);
	if (formats[index]->parse_document)
		return parse_document(inputs, formats[index], text);
	inputs->first_format = MIN(inputs->first_format, index);
	return parse_lines(inputs, *text);
}

/* Completes the facts that the lines gave, and adds them to the document's if there is one. */
static int finish_lines(struct inputs *inputs)
{
	struct p2p_reading *reading = &inputs->reading;
	struct p2p_facts *text = reading->facts, *all = inputs->document ?: text;
	int r = 0;

	reading->machine = all;
	reading->first_format = formats[inputs->first_format];
	text->source = reading->first_format->source;
	for (size_t i = 0; i < FORMATS && r == 0; i++)
		if (formats[i]->finish)
			r = formats[i]->finish(reading, inputs->states[i]);
	if (r < 0)
		return r;
	p2p_facts_infer(text, reading->hw);
	p2p_missing_explain(reading);
	if (inputs->document)
		r = p2p_facts_merge(inputs->document, text, reading->err);
	if (r == 0)
		r = p2p_tables_assign(all, reading->hw, reading->err);
	if (text->arena.failed || all->arena.failed || reading->scratch.failed)
		return p2p_fail_memory(reading->err);
	return r;
}

static int finish(struct inputs *inputs, struct p2p_facts **ret)
{
	if (inputs->first_format < FORMATS) {
		int r = finish_lines(inputs);
		if (r < 0)
			return r;
	} else if (!inputs->document) {
		return p2p_fail(inputs->reading.err, -EINVAL, "no file to read");
	}
	*ret = inputs->document ? STEAL(inputs->document) : STEAL(inputs->reading.facts);
	return 0;
}

int p2p_file_parse(struct p2p_buffer *text, const struct p2p_data *data, struct p2p_facts **ret,
		   struct p2p_error *err)
{
	AUTO(inputs_done) struct inputs inputs = {};

	int r = inputs_init(&inputs, data, err);
	if (r == 0)
		r = add_text(&inputs, text);
	return r < 0 ? r : finish(&inputs, ret);
}

int p2p_files_read(struct p2p_strings paths, const struct p2p_data *data, struct p2p_facts **ret,
		   struct p2p_error *err)
{
	AUTO(inputs_done) struct inputs inputs = {};
	struct p2p_arena *scratch = &inputs.reading.scratch;
	struct p2p_strings names = {};
	struct p2p_error cause;
	bool truncated = false;

	if (inputs_init(&inputs, data, &cause) < 0)
		return p2p_fail_memory(err);
	EACH(path, paths) {
		AUTO(p2p_buffer_done) struct p2p_buffer text = {};
		const char *name = streq(*path, "-") ? "standard input" : *path;

		int r = p2p_gzip_read(*path, &text, &cause);
		truncated |= r > 0;
		if (r >= 0)
			r = add_text(&inputs, &text);
		if (r < 0)
			return p2p_fail(err, r, "%s: %.800s", name, cause.text);
		P2P_APPEND(scratch, names, name);
	}

	int r = finish(&inputs, ret);
	if (r < 0)
		return p2p_fail(err, r, "%s: %.800s", p2p_join(scratch, names, ", "), cause.text);
	if (truncated)
		(*ret)->incomplete = "the gzip data is cut off";
	return 0;
}

int p2p_file_read(const char *path, const struct p2p_data *data, struct p2p_facts **ret,
		  struct p2p_error *err)
{
	return p2p_files_read((struct p2p_strings){ &path, 1 }, data, ret, err);
}
