/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "diagnose.h"
#include "engine.h"
#include "fuzz.h"
#include "import/file.h"
#include "judge/boot-line.h"

static struct p2p_engine *fuzz_engine(void)
{
	static struct p2p_engine *engine;
	struct p2p_error err;

	/* The root is any folder that is not the real one. */
	if (!engine && (p2p_engine_new(CONF_DIR, CONF_DIR, &engine, &err) < 0 ||
			p2p_engine_configure(engine, &err) < 0))
		abort();
	return engine;
}

const struct p2p_data *fuzz_data(void)
{
	return &fuzz_engine()->data;
}

struct p2p_buffer fuzz_buffer(const uint8_t *data, size_t size)
{
	struct p2p_buffer text = { calloc(1, size + 1), size };

	if (!text.data)
		abort();
	memcpy(text.data, data, size);
	return text;
}

/* Whatever came in, no terminal control may come out. */
static void expect_text(const char *text)
{
	for (; text && *text; text++)
		if ((uint8_t)*text < ' ' && *text != '\n')
			abort();
}

/* What p2pctl reads from the daemon must be what the daemon wrote. */
static void expect_round_trip(struct p2p_arena *arena, const struct p2p_report *report)
{
	AUTO(json_object_putp) json_object *document = p2p_report_to_json(report);
	struct p2p_report parsed;
	struct p2p_error err;

	if (p2p_report_parse(arena, p2p_json_text(document, false), &parsed, &err) < 0)
		abort();
	for (const struct p2p_field *member = p2p_report_fields; member->key; member++)
		if (!p2p_field_equal(member, report, &parsed))
			abort();
}

void fuzz_file(struct p2p_buffer *text, const char *cmdline)
{
	struct p2p_engine *engine = fuzz_engine();
	AUTO(p2p_facts_freep) struct p2p_facts *facts = NULL;
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_diagnosis diagnosis;
	struct p2p_error err;

	if (p2p_file_parse(text, &engine->data, &facts, &err) < 0) {
		expect_text(err.text);
		return;
	}
	if (cmdline)
		facts->host.cmdline = p2p_import(&facts->arena, cmdline);

	const struct p2p_snapshot *snap = p2p_snapshot_make(&arena, facts, &engine->data.hardware);
	const struct p2p_inputs inputs = p2p_engine_inputs(engine, snap, 0);
	if (p2p_diagnose(&arena, &inputs, &engine->names, &diagnosis, &err) < 0)
		abort();
	EACH(finding, diagnosis.report.findings) {
		expect_text(finding->summary);
		expect_text(finding->remedy);
	}
	EACH(peer, diagnosis.report.peers)
		expect_text(peer->name);

	const struct p2p_inspection *in = &diagnosis.inspection;
	const struct p2p_edit edit =
		p2p_edit_make(&arena, in->cmdline, p2p_boot_goal(in, &diagnosis.results.findings));
	expect_text(p2p_join(&arena, p2p_edit_apply(&arena, &edit, in->cmdline), " "));
	expect_round_trip(&arena, &diagnosis.report);
}
