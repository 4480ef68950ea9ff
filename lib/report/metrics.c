/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Metric and label names are public interface. What is unknown has no sample. */

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "report/metrics.h"

/* One sample for each element of a report's list, labelled by its first members. */
static const struct series {
	const char *name, *type, *help;
	struct {
		const char *list, *within, *member; /* with no member, every sample is 1 */
	} from;
	const char *labels[4];
	uint64_t factor;
} all_series[] = {
	{ "port_acs_control", "gauge", "The port's ACS control register.",
	  .from = { "ports", NULL, "acs_control" }, .labels = { "address", "type" } },
	{ "port_redirects", "gauge", "Whether the port sends peer traffic to the CPU.",
	  .from = { "ports", NULL, "redirects" }, .labels = { "address", "type", "rule", "held" } },
	{ "port_repairs_total", "counter", "Corrections of the port after its first.",
	  .from = { "ports", NULL, "repairs" }, .labels = { "address" } },
	{ "peer_bar_bytes", "gauge", "Size of the peer's aperture.",
	  .from = { "peers", "bar", "bytes" }, .labels = { "address", "name" } },
	{ "peer_bar_max_bytes", "gauge", "Largest aperture that the peer offers.",
	  .from = { "peers", "bar", "max_bytes" }, .labels = { "address", "name" } },
	{ "link_generation", "gauge", "PCIe generation of the link above the device.",
	  .from = { "tree", "link", "generation" }, .labels = { "address" } },
	{ "link_max_generation", "gauge", "Best generation that both ends allow.",
	  .from = { "tree", "link", "max_generation" }, .labels = { "address" } },
	{ "link_lanes", "gauge", "Width of the link above the device.",
	  .from = { "tree", "link", "width" }, .labels = { "address" } },
	{ "link_max_lanes", "gauge", "Best width that both ends allow.",
	  .from = { "tree", "link", "max_width" }, .labels = { "address" } },
	{ "pair_ceiling_bytes_per_second", "gauge", "Slowest link on the pair's route, one way.",
	  .from = { "pairs", NULL, "ceiling_mb_per_s" },
	  .labels = { "a", "b", "relation", "route" }, .factor = 1000000 },
	{ "pair_verdict", "gauge", "1 for what the pair of peers will get.", .from = { "pairs" },
	  .labels = { "a", "b", "transport", "verdict" } },
	{ "pair_tested_bytes_per_second", "gauge",
	  "What a test transfer reached, in the slower direction.",
	  .from = { "pairs", "tested", "mb_per_s" }, .labels = { "a", "b" }, .factor = 1000000 },
	{ "nic_verdict", "gauge", "1 for what the GPU and its nearest RDMA NIC will get.",
	  .from = { "nics" }, .labels = { "gpu", "nic", "relation", "verdict" } },
};

static void write_header(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP p2pd_%s %s\n# TYPE p2pd_%s %s\n", name, help, name, type);
}

/* Only quotes and backslashes need escaping: no label in a report holds a newline. */
static void write_label(FILE *out, bool first, const char *name, const char *value)
{
	fprintf(out, "%c%s=\"", first ? '{' : ',', name);
	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			fputc_unlocked('\\', out);
		fputc_unlocked(*value, out);
	}
	fputc('"', out);
}

/* The tables above name only members that there are. */
static const struct p2p_field *member_named(const struct p2p_field *fields, const char *key)
{
	const struct p2p_field *member = fields;

	while (!streq(member->key, key))
		member++;
	return member;
}

static void write_sample(FILE *out, const struct series *series, const struct p2p_field *fields,
			 const void *item)
{
	const struct p2p_field *part_fields = fields;
	const void *part = item;

	if (series->from.within) {
		const struct p2p_field *within = member_named(fields, series->from.within);

		part_fields = within->fields;
		part = p2p_field_get(within, item).items;
	}

	struct p2p_value value = { .number = 1 };
	if (series->from.member)
		value = p2p_field_get(member_named(part_fields, series->from.member), part);
	if (value.is_null)
		return;
	fprintf(out, "p2pd_%s", series->name);
	for (size_t i = 0; i < ELEMENTS(series->labels) && series->labels[i]; i++) {
		struct p2p_value label =
			p2p_field_get(member_named(fields, series->labels[i]), item);

		write_label(out, i == 0, series->labels[i], label.string ?: "");
	}
	fprintf(out, "} %" PRIu64 "\n", value.number * (series->factor ?: 1));
}

static void write_series(FILE *out, const struct p2p_report *report, const struct series *series)
{
	const struct p2p_field *member = member_named(p2p_report_fields, series->from.list);
	struct p2p_value list = p2p_field_get(member, report);

	write_header(out, series->name, series->type, series->help);
	for (size_t i = 0; i < list.count; i++)
		write_sample(out, series, member->fields, p2p_value_item(member, list, i));
}

static void write_choice(FILE *out, const char *name, const char *const *words, unsigned chosen,
			 const char *help)
{
	write_header(out, name, "gauge", help);
	for (unsigned i = 0; words[i]; i++)
		fprintf(out, "p2pd_%s{%s=\"%s\"} %d\n", name, name, words[i], i == chosen);
}

static void write_findings(FILE *out, const struct p2p_report *report)
{
	write_header(out, "findings", "gauge", "Findings by check and severity.");
	for (enum p2p_check check = 0; p2p_check_names[check]; check++)
		for (enum p2p_severity severity = 0; p2p_severity_names[severity]; severity++) {
			size_t count = 0;

			EACH(finding, report->findings)
				count += finding->check == check && finding->severity == severity;
			fprintf(out, "p2pd_findings{check=\"%s\",severity=\"%s\"} %zu\n",
				p2p_check_names[check], p2p_severity_names[severity], count);
		}
}

static void write_test_results(FILE *out, const struct p2p_report *report)
{
	write_header(out, "pair_tested", "gauge", "1 for the result of the pair's test transfer.");
	EACH(pair, report->pairs)
		if (pair->tested)
			fprintf(out, "p2pd_pair_tested{a=\"%s\",b=\"%s\",result=\"%s\"} 1\n",
				pair->a, pair->b, p2p_result_names[pair->tested->result]);
}

char *p2p_report_metrics(const struct p2p_report *report)
{
	AUTO(freep) char *text = NULL;
	struct tm utc = {};
	size_t size;

	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	write_choice(out, "state", p2p_state_names, report->state, "1 for the machine's state.");
	write_choice(out, "mode", p2p_mode_names, report->mode, "1 for the daemon's mode.");
	write_findings(out, report);
	write_header(out, "repairs_total", "counter",
		     "Corrections in this boot, after each port's first.");
	fprintf(out, "p2pd_repairs_total %" PRIu64 "\n", report->repairs);
	write_header(out, "paused_devices", "gauge", "Devices whose switches are paused for them.");
	fprintf(out, "p2pd_paused_devices %zu\n", report->paused.count);
	write_header(out, "last_pass_timestamp_seconds", "gauge",
		     "When the machine was last checked in full.");
	strptime(report->time, P2P_REPORT_TIME_FORMAT, &utc);
	fprintf(out, "p2pd_last_pass_timestamp_seconds %lld\n", (long long)timegm(&utc));
	for (size_t i = 0; i < ELEMENTS(all_series); i++)
		write_series(out, report, &all_series[i]);

	write_test_results(out, report);

	bool failed = ferror(out);
	return fclose(out) != 0 || failed ? NULL : STEAL(text);
}
