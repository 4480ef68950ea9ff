/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <time.h>

#include "base/fields.h"
#include "boots.h"
#include "client.h"
#include "import/capture.h"
#include "import/file.h"
#include "look.h"
#include "store/fix-record.h"
#include "store/setback.h"

/* The latest is this boot's once that has been kept, and until then the last one's. */
#define LATEST P2P_LIB "/boots/latest.json"
#define PREVIOUS P2P_LIB "/boots/previous.json"
#define HEALTHY P2P_LIB "/boots/healthy.json"

#define MOST_CHANGES_TOLD 6

/* A capture, with a member that says of which boot it is. */
struct boot {
	const char *path;
	const char *text; /* NULL if the file is missing or damaged */
	const char *id;
	uint64_t date;
	bool healthy;
};

static const struct p2p_field boot_fields[] = {
	P2P_FIELD("id", struct boot, id),
	P2P_FIELD("date", struct boot, date),
	P2P_FIELD("healthy", struct boot, healthy),
	{},
};

static struct boot load(struct cli *cli, const char *path)
{
	AUTO(closep) int fd = p2p_root_open(&cli->engine->root, path, O_RDONLY);
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	AUTO(json_object_putp) json_object *document = NULL;
	struct boot boot = { path };
	struct p2p_error err;

	if (fd < 0)
		return boot;
	if (p2p_read_all(fd, 64 * MIB, &text) < 0 ||
	    p2p_json_parse(text.data, &document, &err) < 0 ||
	    p2p_fields_read(p2p_get(document, "boot"), boot_fields, &boot, &cli->arena, &err) < 0 ||
	    !boot.date)
		complain(EXIT_OK, "%s%s is damaged, and is passed over", cli->engine->root.path,
			 path);
	else
		boot.text = p2p_format(&cli->arena, "%s", text.data);
	return boot;
}

static bool is_of_earlier_boot(const struct cli *cli, const struct boot *boot)
{
	return boot->text && !streq(boot->id, cli->facts->host.boot_id);
}

static const char *day_of(struct p2p_arena *arena, time_t date)
{
	char month[32] = "";
	struct tm local = {};

	if (localtime_r(&date, &local))
		strftime(month, sizeof(month), "%B", &local);
	return p2p_format(arena, "%d %s", local.tm_mday, month);
}

static struct boot_comparison compare_with(struct cli *cli, struct boot boot)
{
	const char *path = p2p_format(&cli->arena, "%s%s", cli->engine->root.path, boot.path);
	AUTO(p2p_facts_freep) struct p2p_facts *facts = NULL;
	struct boot_comparison result = {};
	struct p2p_diagnosis then;
	struct p2p_traits traits[2];
	struct p2p_error err;

	if (!boot.text)
		return result;
	if (p2p_file_read(path, &cli->engine->data.hardware, &facts, &err) < 0 ||
	    diagnose_file(cli, &cli->arena, facts, &then, &err) < 0) {
		complain(EXIT_OK, "%s", err.text);
		return result;
	}
	traits[0] = p2p_traits_make(&cli->arena, &then.inspection, &then.results, NULL);
	traits[1] = p2p_traits_make(&cli->arena, &cli->diagnosis.inspection,
				    &cli->diagnosis.results, traits);

	result.path = path;
	result.since = p2p_format(&cli->arena, "Since the %sboot of %s",
				  streq(boot.path, HEALTHY) ? "last healthy " : "",
				  day_of(&cli->arena, (time_t)boot.date));
	result.changes = p2p_compare(&cli->arena, traits, ELEMENTS(traits));
	EACH(change, result.changes)
		result.is_worse |= p2p_difference_is_for_worse(change);
	return result;
}

struct boot_comparison boots_compare(struct cli *cli)
{
	struct boot last = load(cli, LATEST);

	if (!is_of_earlier_boot(cli, &last))
		last = load(cli, PREVIOUS);

	struct boot_comparison with_last = compare_with(cli, last);
	with_last.is_last = true;
	if (with_last.is_worse || (with_last.path && last.healthy))
		return with_last;

	struct boot_comparison with_healthy = compare_with(cli, load(cli, HEALTHY));
	return with_healthy.is_worse || !with_last.path ? with_healthy : with_last;
}

static bool is_about_presence(enum p2p_aspect aspect)
{
	return aspect == P2P_ASPECT_PEER || aspect == P2P_ASPECT_NIC || aspect == P2P_ASPECT_DRIVER;
}

/* The machine's own changes are the likely causes. Of its devices', only the losses are told. */
static struct p2p_setback summarize(struct p2p_arena *arena, const struct boot_comparison *result)
{
	struct p2p_setback setback = {};
	struct p2p_strings told = {};

	if (!result->is_worse)
		return setback;
	EACH(change, result->changes) {
		bool is_loss = p2p_difference_is_for_worse(change);

		setback.lost_device |=
			is_loss && result->is_last && is_about_presence(change->found.aspect);
		if (told.count < MOST_CHANGES_TOLD && (is_loss || !change->found.subject->device))
			P2P_APPEND(arena, told, p2p_difference_as_change(arena, change));
	}

	size_t untold = result->changes.count - told.count;
	if (untold)
		P2P_APPEND(arena, told, p2p_format(arena, "and %zu more", untold));
	setback.summary = p2p_format(arena, "%s: %s", result->since, p2p_join(arena, told, "; "));
	return setback;
}

static bool is_healthy(const struct p2p_report *report)
{
	EACH(pair, report->pairs)
		if (pair->verdict != P2P_VERDICT_GOOD)
			return false;
	return report->pairs.count && report->state <= P2P_WARN;
}

static int store(struct cli *cli, const char *path, const char *text)
{
	int r = text ? p2p_root_replace(&cli->engine->root, path, text, 0644) : -ENOMEM;

	return r < 0 ? complain(EXIT_FAIL, "%s%s: %s", cli->engine->root.path, path, strerror(-r))
		     : EXIT_OK;
}

/* Each step can be repeated, so a run that is cut short loses nothing. */
static int set_last_boot_aside(struct cli *cli)
{
	struct boot last = load(cli, LATEST);

	if (!is_of_earlier_boot(cli, &last))
		return EXIT_OK;
	if (last.healthy && store(cli, HEALTHY, last.text) != EXIT_OK)
		return EXIT_FAIL;
	return store(cli, PREVIOUS, last.text);
}

static int store_this_boot(struct cli *cli)
{
	const struct boot boot = { .id = cli->facts->host.boot_id,
				   .date = (uint64_t)time(NULL) - p2p_now() / SECOND,
				   .healthy = is_healthy(&cli->report) };
	AUTO(json_object_putp)
	json_object *capture = p2p_capture_make(cli->facts, cli->diagnosis.names);
	bool failed = !capture;

	if (capture)
		p2p_fields_write(p2p_json_object((struct p2p_json){ capture, &failed }, "boot"),
				 boot_fields, &boot);
	return store(cli, LATEST, failed ? NULL : p2p_json_text(capture, false));
}

int boots_keep(struct cli *cli)
{
	const struct boot_comparison result = boots_compare(cli);
	const struct p2p_setback setback = summarize(&cli->arena, &result);
	struct p2p_error err;

	/* First, so that a full /var does not hide it. */
	if (p2p_setback_save(&cli->engine->root, setback, &err) < 0)
		return complain(EXIT_FAIL, "%s", err.text);
	if (!streq(setback.summary, cli->facts->setback.summary))
		daemon_refresh(cli);

	/* The daemon has read the devices that sleep now. Without it, our own report stays. */
	daemon_fetch_report(cli, &err);
	return set_last_boot_aside(cli) ?: store_this_boot(cli);
}
