/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <time.h>

#include "base/fields.h"
#include "compare/boots.h"
#include "import/capture.h"
#include "import/file.h"
#include "store/file.h"

#define FOLDER P2P_LIB "/boots"
#define LOCK_TIMEOUT (10 * SECOND)

/* LATEST holds the last boot until this boot has been kept, and this boot from then on. */
#define LATEST FOLDER "/latest.json"
#define PREVIOUS FOLDER "/previous.json"
#define HEALTHY FOLDER "/healthy.json"

#define MOST_CHANGES_TOLD 6

/* A kept boot: a capture, with the extra member "boot". */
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

static void warn(struct p2p_boots *boots, const char *text)
{
	if (!p2p_strings_have(boots->warnings, text))
		P2P_APPEND(boots->arena, boots->warnings, text);
}

static struct boot load(struct p2p_boots *boots, const char *path)
{
	AUTO(closep) int fd = p2p_root_open(&boots->engine->root, path, O_RDONLY);
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	AUTO(json_object_putp) json_object *document = NULL;
	struct boot boot = { path };
	struct p2p_error err;

	if (fd < 0)
		return boot;
	if (p2p_read_all(fd, 64 * MIB, &text) < 0 ||
	    p2p_json_parse(text.data, &document, &err) < 0 ||
	    p2p_fields_read(p2p_get(document, "boot"), boot_fields, &boot, boots->arena, &err) <
		    0 ||
	    !boot.date)
		warn(boots, p2p_format(boots->arena, "%s%s is damaged, and is passed over",
				       boots->engine->root.path, path));
	else
		boot.text = p2p_format(boots->arena, "%s", text.data);
	return boot;
}

static bool is_of_earlier_boot(const struct p2p_boots *boots, const struct boot *boot)
{
	return boot->text && !streq(boot->id, boots->now->inspection.host->boot_id);
}

static const char *day_of(struct p2p_arena *arena, time_t date)
{
	char month[32] = "";
	struct tm local = {};

	if (localtime_r(&date, &local))
		strftime(month, sizeof(month), "%B", &local);
	return p2p_format(arena, "%d %s", local.tm_mday, month);
}

static struct p2p_boot_comparison compare_with(struct p2p_boots *boots, struct boot boot)
{
	const char *path = p2p_format(boots->arena, "%s%s", boots->engine->root.path, boot.path);
	AUTO(p2p_facts_freep) struct p2p_facts *facts = NULL;
	struct p2p_boot_comparison result = {};
	struct p2p_diagnosis then;
	struct p2p_traits traits[2];
	struct p2p_error err;

	if (!boot.text)
		return result;
	if (p2p_file_read(path, &boots->engine->data, &facts, &err) < 0 ||
	    p2p_engine_diagnose_file(boots->engine, boots->arena, facts, &then, &err) < 0) {
		warn(boots, p2p_format(boots->arena, "%s", err.text));
		return result;
	}
	traits[0] = p2p_traits_make(boots->arena, &then.inspection, &then.results, NULL);
	traits[1] = p2p_traits_make(boots->arena, &boots->now->inspection, &boots->now->results,
				    traits);

	result.path = path;
	result.since = p2p_format(boots->arena, "Since the %sboot of %s",
				  streq(boot.path, HEALTHY) ? "last healthy " : "",
				  day_of(boots->arena, (time_t)boot.date));
	result.changes = p2p_compare(boots->arena, traits, ELEMENTS(traits));
	EACH(change, result.changes)
		result.is_worse |= p2p_difference_is_for_worse(change);
	return result;
}

struct p2p_boot_comparison p2p_boots_compare(struct p2p_boots *boots)
{
	struct boot last = load(boots, LATEST);

	if (!is_of_earlier_boot(boots, &last))
		last = load(boots, PREVIOUS);

	struct p2p_boot_comparison with_last = compare_with(boots, last);
	with_last.is_last = true;
	if (with_last.is_worse || (with_last.path && last.healthy))
		return with_last;

	struct p2p_boot_comparison with_healthy = compare_with(boots, load(boots, HEALTHY));
	return with_healthy.is_worse || !with_last.path ? with_healthy : with_last;
}

static bool has_lost_device(struct p2p_differences changes)
{
	EACH(change, changes) {
		enum p2p_aspect aspect = change->found.aspect;

		if (p2p_difference_is_for_worse(change) &&
		    (p2p_aspect_is_presence(aspect) || aspect == P2P_ASPECT_DRIVER))
			return true;
	}
	return false;
}

/* Losses are told, and so are changes to the whole machine, which are their likely causes. */
static const char *summarize(struct p2p_arena *arena, struct p2p_differences changes)
{
	struct p2p_causes causes = p2p_causes_find(arena, changes, P2P_AS_CHANGE);
	struct p2p_strings told = {};
	LIST(struct p2p_symptom) symptoms = {};

	EACH(cause, causes) {
		P2P_APPEND(arena, symptoms, cause->symptom);
		EACH(effect, cause->effects)
			P2P_APPEND(arena, symptoms, *effect);
	}

	size_t untold = 0;
	EACH(symptom, symptoms) {
		if (p2p_strings_have(told, symptom->text))
			continue;
		if (told.count < MOST_CHANGES_TOLD &&
		    (symptom->is_worse || symptom->aspect < P2P_ASPECT_PEER))
			P2P_APPEND(arena, told, symptom->text);
		else
			untold++;
	}
	if (untold)
		P2P_APPEND(arena, told, p2p_format(arena, "and %zu more", untold));
	return p2p_join(arena, told, "; ");
}

struct p2p_regression p2p_boots_find_regression(struct p2p_boots *boots)
{
	const struct p2p_boot_comparison result = p2p_boots_compare(boots);

	if (!result.is_worse)
		return (struct p2p_regression){};
	return (struct p2p_regression){
		.summary = p2p_format(boots->arena, "%s: %s", result.since,
				      summarize(boots->arena, result.changes)),
		.lost_device = result.is_last && has_lost_device(result.changes),
	};
}

static bool is_healthy(const struct p2p_report *report)
{
	EACH(pair, report->pairs)
		if (pair->verdict != P2P_VERDICT_GOOD)
			return false;
	return report->pairs.count && report->state <= P2P_WARN;
}

static int store(const struct p2p_root *root, const char *path, const char *text,
		 struct p2p_error *err)
{
	int r = text ? p2p_file_replace(root, path, text, 0644) : -ENOMEM;

	return r < 0 ? p2p_fail(err, r, "%s%s: %s", root->path, path, strerror(-r)) : 0;
}

/* Each write can be repeated, so a run that is cut short loses nothing. */
static int set_last_boot_aside(struct p2p_boots *boots, struct p2p_error *err)
{
	const struct p2p_root *root = &boots->engine->root;
	struct boot last = load(boots, LATEST);

	if (!is_of_earlier_boot(boots, &last))
		return 0;

	int r = last.healthy ? store(root, HEALTHY, last.text, err) : 0;
	if (r < 0)
		return r;
	return store(root, PREVIOUS, last.text, err);
}

int p2p_boots_keep(struct p2p_boots *boots, const struct p2p_report *report, struct p2p_error *err)
{
	const struct p2p_root *root = &boots->engine->root;
	const struct p2p_facts *facts = boots->now->inspection.snap->facts;
	const struct boot boot = { .id = facts->host.boot_id,
				   .date = (uint64_t)time(NULL) - p2p_now() / SECOND,
				   .healthy = is_healthy(report) };

	AUTO(closep) int folder = p2p_root_make_folder(root, FOLDER);
	int r = folder < 0 ? folder : p2p_file_lock(folder, LOCK_TIMEOUT);
	if (r < 0)
		return p2p_fail(err, r, "%s" FOLDER ": %s", root->path, strerror(-r));
	p2p_file_drop_drafts(root, FOLDER);

	r = set_last_boot_aside(boots, err);
	if (r < 0)
		return r;

	/* A passed test is not kept: the next boot would lack it, and look like a regression. */
	struct p2p_facts lasting = *facts;
	lasting.transfers.items = NULL;
	lasting.transfers.count = 0;
	EACH(transfer, facts->transfers)
		if (p2p_transfer_is_fault(transfer))
			P2P_APPEND(boots->arena, lasting.transfers, *transfer);

	AUTO(json_object_putp) json_object *capture = p2p_capture_make(&lasting, boots->now->names);
	bool failed = !capture;
	if (capture)
		p2p_fields_write(p2p_json_object((struct p2p_json){ capture, &failed }, "boot"),
				 boot_fields, &boot);
	return store(root, LATEST, failed ? NULL : p2p_json_text(capture, false), err);
}
