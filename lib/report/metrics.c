/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Metric and label names are public interface. What is unknown has no sample. */

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "check/codes.h"
#include "report/report.h"

/* One sample for each element of a report's list, labelled by its first members. */
static const struct series {
	const char *name, *type, *help;
	struct {
		const char *list, *within, *member;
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
};

static void write_header(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP p2pd_%s %s\n# TYPE p2pd_%s %s\n", name, help, name, type);
}

/* The report's text has no newline left in it. */
static void write_label(FILE *out, bool first, const char *name, const char *value)
{
	fprintf(out, "%c%s=\"", first ? '{' : ',', name);
	for (; *value; value++)
		fprintf(out, "%s%c", *value == '"' || *value == '\\' ? "\\" : "", *value);
	fputc('"', out);
}

static void write_series(FILE *out, json_object *report, const struct series *series)
{
	write_header(out, series->name, series->type, series->help);
	EACH_JSON(item, p2p_get(report, series->from.list)) {
		json_object *part = series->from.within ? p2p_get(item, series->from.within) : item;
		json_object *value = p2p_get(part, series->from.member);

		if (!value)
			continue;
		fprintf(out, "p2pd_%s", series->name);
		for (size_t i = 0; i < ELEMENTS(series->labels) && series->labels[i]; i++)
			write_label(out, i == 0, series->labels[i],
				    p2p_get_string(item, series->labels[i]));
		fprintf(out, "} %" PRIu64 "\n",
			json_object_get_uint64(value) * (series->factor ?: 1));
	}
}

static void write_choice(FILE *out, json_object *report, const char *name, const char *const *words,
			 const char *help)
{
	write_header(out, name, "gauge", help);
	for (; *words; words++)
		fprintf(out, "p2pd_%s{%s=\"%s\"} %d\n", name, name, *words,
			streq(p2p_get_string(report, name), *words));
}

static void write_findings(FILE *out, json_object *report)
{
	write_header(out, "findings", "gauge", "Findings by check and severity.");
	for (const char *const *check = p2p_check_names; *check; check++)
		for (const char *const *severity = p2p_severity_names; *severity; severity++) {
			size_t count = 0;

			EACH_JSON(finding, p2p_get(report, "findings"))
				count += streq(p2p_get_string(finding, "check"), *check) &&
					 streq(p2p_get_string(finding, "severity"), *severity);
			fprintf(out, "p2pd_findings{check=\"%s\",severity=\"%s\"} %zu\n", *check,
				*severity, count);
		}
}

char *p2p_report_metrics(json_object *report)
{
	static const char *const states[] = { "ok", "warn", "unknown", "fail", NULL };
	AUTO(freep) char *text = NULL;
	struct tm utc = {};
	size_t size;

	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	write_choice(out, report, "state", states, "1 for the machine's state.");
	write_choice(out, report, "mode", p2p_mode_names, "1 for the daemon's mode.");
	write_findings(out, report);
	write_header(out, "repairs_total", "counter",
		     "Corrections in this boot, after each port's first.");
	fprintf(out, "p2pd_repairs_total %" PRIu64 "\n", p2p_get_number(report, "repairs"));
	write_header(out, "last_pass_timestamp_seconds", "gauge",
		     "When the machine was last checked in full.");
	strptime(p2p_get_string(report, "time"), "%Y-%m-%dT%H:%M:%SZ", &utc);
	fprintf(out, "p2pd_last_pass_timestamp_seconds %lld\n", (long long)timegm(&utc));
	for (size_t i = 0; i < ELEMENTS(all_series); i++)
		write_series(out, report, &all_series[i]);

	bool failed = ferror(out);
	return fclose(out) != 0 || failed ? NULL : STEAL(text);
}
