/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "boot/suggest.h"
#include "engine.h"
#include "fuzz.h"
#include "source/file.h"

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

void fuzz_file(struct p2p_buffer *text, const char *cmdline)
{
	struct p2p_engine *engine = fuzz_engine();
	AUTO(p2p_pass_freep) struct p2p_pass *pass = NULL;
	struct p2p_snapshot *snap = NULL;
	struct p2p_error err;

	if (p2p_file_parse(text, &engine->data.hardware, &snap, &err) < 0) {
		expect_text(err.text);
		return;
	}
	if (cmdline)
		snap->host.cmdline = p2p_import(&snap->arena, cmdline);
	if (p2p_pass_run(engine, &(struct p2p_request){ .dry_run = true }, snap, &pass, &err) < 0)
		abort();
	EACH(finding, pass->inspection.findings) {
		expect_text(finding->summary);
		expect_text(finding->remedy);
	}
	EACH(peer, pass->inspection.peers)
		expect_text(peer->dev->name);
	expect_text(
		p2p_suggest_line(&pass->arena, snap, pass->inspection.plan, (struct p2p_strings){})
			.grub);
	p2p_state_done(&engine->state);
}
