/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * A job's output, with lines of NCCL or RCCL anywhere in it. Launchers put their own prefixes
 * before those, and ranks write over each other, so nothing here counts from the start of a line.
 */

#include <ctype.h>
#include <stdio.h>

#include "config/collectives.h"
#include "import/format.h"
#include "import/job-tables.h"

#define MAX_QUOTE 160

struct seen_message {
	const struct p2p_job_message *message;
	const char *quote;
};

struct parser {
	bool is_in_log;  /* this file has had a line that detect() knows */
	bool has_data;   /* collectives.yaml has been loaded */
	bool names_nccl; /* which RCCL and PyTorch say of RCCL too */
	bool names_rccl, names_cuda;
	bool last_error_follows, warning_is_final;
	size_t last_error_column;
	struct p2p_job_data data;
	struct p2p_draft_hosts hosts;
	struct p2p_job_tables tables;
	struct p2p_job_log log; /* its strings are in the scratch arena */
	LIST(struct seen_message) messages;
	char warning[MAX_QUOTE];
};

static bool detect(const char *line)
{
	static const char *const marks[] = { "CCL",     "ccl",      "vllm",        "busbw", "P2P=",
					     "via P2P", "pciBusID", "Access Peer", NULL };

	return contains_any(line, marks);
}

/* "HOST:PID:TID [DEVICE]". The host's name is the run of its characters before the numbers. */
static void parse_header(struct parser *p, const char *word, const char *next, bool is_torn)
{
	const char *end = word + strlen(word);

	if (next[0] != '[' || !isdigit((uint8_t)next[1]))
		return;
	for (int numbers = 0; numbers < 2; numbers++) {
		const char *last = end;

		while (end > word && isdigit((uint8_t)end[-1]))
			end--;
		if (end == last || end == word || *--end != ':')
			return;
	}

	const char *start = end;
	while (start > word && (isalnum((uint8_t)start[-1]) || strchr("-_.", start[-1])))
		start--;

	char name[80];
	snprintf(name, sizeof(name), "%.*s", (int)(end - start), start);

	/* "12:00:01 [77]" is a time. */
	if (strlen(name) > 2 || !isdigit((uint8_t)name[0]))
		p2p_hosts_enter(&p->hosts, name, is_torn);
}

/* "cudaDev 1 nvmlDev 1 busId 3000 commId ...". With no word after it, the ID may be cut short. */
static void parse_bus_id(struct parser *p, const struct p2p_words *words, size_t index)
{
	struct p2p_log_device device = { .nvml_number = P2P_NO_DEVICE };
	size_t runtime = index - 2;

	if (streq(p2p_word(words, index - 2), "nvmlDev")) {
		p2p_parse_count(p2p_word(words, index - 1), 0xff, &device.nvml_number);
		runtime -= 2;
	}
	if (streq(p2p_word(words, runtime), "cudaDev") && index + 2 < words->count &&
	    p2p_parse_count(p2p_word(words, runtime + 1), 0xff, &device.runtime_number) &&
	    p2p_bus_id_parse(p2p_word(words, index + 1), &device.address))
		p2p_hosts_add_device(&p->hosts, device);
}

static void parse_words(struct parser *p, const struct p2p_words *words)
{
	size_t first_record = p2p_words_find(words, "NCCL");

	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i], *next = p2p_word(words, i + 1);
		struct p2p_job_connection connection;
		uint64_t ranks;

		parse_header(p, word, next, i > first_record);
		if (streq(word, "via") && p2p_job_log_connection(words, i, &connection))
			p2p_hosts_add_connection(&p->hosts, &connection);
		if (streq(word, "busId"))
			parse_bus_id(p, words, i);
		if (strcasecmp(word, "nranks") == 0 && p2p_parse_count(next, UINT32_MAX, &ranks))
			p->log.ranks = MAX(p->log.ranks, ranks);
		if (streq(word, "localRanks") && p->hosts.current &&
		    p2p_parse_count(next, 1024, &ranks))
			p->hosts.current->ranks = MAX(p->hosts.current->ranks, ranks);
	}
}

/* The run of these characters after a marker, or NULL. */
static const char *value_after(struct p2p_arena *arena, const char *line, const char *marker,
			       const char *characters)
{
	const char *value = strstr(line, marker);

	if (!value)
		return NULL;
	value += strlen(marker);
	value += strspn(value, " :");

	size_t length = MIN(strspn(value, characters), 16);
	return length ? p2p_format(arena, "%.*s", (int)length, value) : NULL;
}

/* A version that is cut short has fewer than three numbers. */
static const char *version_after(struct p2p_arena *arena, const char *line, const char *marker)
{
	const char *text = value_after(arena, line, marker, "0123456789.");
	const struct p2p_strings parts =
		text ? p2p_split(arena, text, '.') : (struct p2p_strings){};

	if (parts.count < 3 || !parts.items[2][0])
		return NULL;
	return p2p_join(arena, (struct p2p_strings){ parts.items, 3 }, ".");
}

static void parse_library(struct parser *p, struct p2p_arena *arena, const char *line)
{
	static const char *const of_nccl[] = { "NCCL INFO",          "NCCL WARN", "NCCL version",
					       "NCCL error",         "WorkNCCL",  "using nccl==",
					       "nccl-tests version", NULL };
	static const char *const of_rccl[] = { "RCCL version", "rccl-tests",
					       "librccl",      "/rccl/",
					       "ROCr version", "hipIpc",
					       "HIP failure",  NULL };
	static const char *const markers[] = { "CCL version", "using nccl==" };
	struct p2p_job_log *log = &p->log;

	p->names_nccl |= contains_any(line, of_nccl);
	p->names_cuda |= strstr(line, "+cuda") != NULL;
	p->names_rccl |= contains_any(line, of_rccl);
	for (size_t i = 0; i < ELEMENTS(markers) && !log->version; i++)
		log->version = version_after(arena, line, markers[i]);

	/* nccl-tests gives 2.29.2 as 22902. */
	const char *code =
		log->version ? NULL : value_after(arena, line, "ccl-library=", "0123456789");
	if (code && strlen(code) == 5) {
		unsigned long number = strtoul(code, NULL, 10);

		log->version = p2p_format(arena, "%lu.%lu.%lu", number / 10000, number / 100 % 100,
					  number % 100);
	}
	log->p2p_disable =
		log->p2p_disable
			?: value_after(arena, line, "NCCL_P2P_DISABLE set by environment to", "01");
	log->p2p_level = log->p2p_level
				 ?: value_after(arena, line, "NCCL_P2P_LEVEL set by environment to",
						"ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

static void add_message(struct parser *p, struct p2p_arena *arena,
			const struct p2p_job_message *message, const char *line)
{
	EACH(seen, p->messages)
		if (seen->message == message)
			return;
	P2P_APPEND(arena, p->messages,
		   (struct seen_message){ message, p2p_job_message_quote(message, line) });
}

/* What follows a launcher's prefixes, as far as the line before shows them. */
static const char *skip_prefix(const char *line, size_t length)
{
	return strlen(line) > length ? line + length : line;
}

/* The file in "NCCL INFO transport.cc:160 -> 1", by which an error is traced up; or NULL. */
static const char *traced_file(const struct p2p_words *words)
{
	size_t arrow = p2p_words_find(words, "->");
	const char *place = p2p_word(words, arrow - 1);

	if (place[0] == '(') /* new versions name the function too */
		place = p2p_word(words, --arrow - 1);
	return streq(p2p_word(words, arrow - 2), "INFO") && strchr(place, ':') ? basename(place)
									       : NULL;
}

/* The warning that counts is the last before the first failure. PyTorch repeats it. */
static void parse_failure(struct parser *p, const char *line, const struct p2p_words *words,
			  const struct p2p_job_message *message)
{
	static const char *const failures[] = { "NCCL error",        "NCCL failure",
						"ncclSystemError",   "ncclUnhandledCudaError",
						"ncclInternalError", "ncclInvalidUsage",
						"ncclRemoteError",   NULL };
	const char *warning = p2p_job_log_warning(line), *last_error = strstr(line, "Last error:");

	if (p->last_error_follows && !p->warning[0])
		warning = skip_prefix(line, p->last_error_column);
	p->last_error_follows = last_error;
	if (last_error)
		p->last_error_column = (size_t)(last_error - line);
	if (warning && warning[0] && !p->warning_is_final && !p2p_job_message_is_routine(message))
		snprintf(p->warning, sizeof(p->warning), "%s", warning);

	/* An error that is traced up to these files ends the program's call. */
	const char *file = traced_file(words);
	bool reaches_program = file && (startswith(file, "group.c") || startswith(file, "init.c"));
	p->log.has_failed |= reaches_program || contains_any(line, failures);
	p->warning_is_final |= p->warning[0] && (file || p->log.has_failed);
}

/* PyTorch counts its collectives from 1, in each process group. */
static void parse_timeout(struct p2p_job_log *log, const char *line)
{
	const char *sequence = strstr(line, "SeqNum=");

	if (!strstr(line, "collective operation timeout") && !strstr(line, "before timing out"))
		return;

	uint64_t number = sequence ? strtoull(sequence + strlen("SeqNum="), NULL, 10) : 0;
	if (number && (!log->timed_out_at || number < log->timed_out_at))
		log->timed_out_at = number;
	log->has_timed_out = true;
}

static int parse(struct p2p_reading *reading, void *state, const char *line)
{
	struct parser *p = state;
	struct p2p_words words;

	p->is_in_log = p->is_in_log || detect(line);
	if (!p->is_in_log)
		return P2P_LINE_PASSED_ON;
	if (!p->has_data) {
		int r = p2p_job_data_load(reading->data, &reading->scratch, &p->data, reading->err);
		if (r < 0)
			return r;
		p->hosts.arena = &reading->scratch;
		p->has_data = true;
	}
	p2p_words_split(&words, line);
	parse_words(p, &words);
	p2p_job_tables_parse(&p->tables, &p->hosts, &p->log, &words);
	parse_library(p, &reading->scratch, line);

	const struct p2p_job_message *message = p2p_job_message_in(&p->data, line);
	if (message)
		add_message(p, &reading->scratch, message, line);
	parse_failure(p, line, &words, message);
	parse_timeout(&p->log, line);
	return P2P_LINE_PASSED_ON;
}

static int end_file(struct p2p_reading *reading, void *state)
{
	struct parser *p = state;

	p->is_in_log = p->last_error_follows = false;
	p->tables = (struct p2p_job_tables){};
	return 0;
}

static struct p2p_log_message keep_message(struct p2p_arena *arena, const struct p2p_job_data *data,
					   const struct seen_message *seen)
{
	const struct p2p_job_message *message = seen->message;
	const struct p2p_job_setting *setting = p2p_job_setting_find(data, message->assignment);
	struct p2p_log_message kept = { .quote = p2p_import(arena, seen->quote),
					.cause = p2p_import(arena, message->cause),
					.cure = p2p_import(arena, message->cure) };

	if (message->symptoms & 1U << P2P_SYMPTOM_ERROR)
		kept.meaning = setting && setting->limits ? P2P_LOG_FATAL_P2P : P2P_LOG_FATAL;
	else if (message->symptoms & 1U << P2P_SYMPTOM_UNUSED)
		kept.meaning = P2P_LOG_NO_P2P;
	else if (message->symptoms & 1U << P2P_SYMPTOM_HINT)
		kept.meaning = P2P_LOG_HINT;
	if (setting)
		kept.cure = p2p_format(arena, "Start the job with %s. %s", message->assignment,
				       message->cure);
	return kept;
}

static bool has_only_amd_gpus(const struct p2p_reading *reading)
{
	bool has_amd = false;

	EACH(fn, reading->machine->functions) {
		if (p2p_hardware_class(reading->hw, *fn) != P2P_CLASS_GPU)
			continue;
		if ((*fn)->vendor == P2P_VENDOR_NVIDIA)
			return false;
		has_amd |= (*fn)->vendor == P2P_VENDOR_AMD;
	}
	return has_amd;
}

static int finish(struct p2p_reading *reading, void *state)
{
	const struct parser *p = state;
	struct p2p_arena *arena = &reading->machine->arena;
	bool says_something = p->names_nccl || p->hosts.count || p->messages.count ||
			      p->log.has_results || p->log.has_failed || p->log.version;

	if (!says_something && reading->first_format == &p2p_format_job_log)
		return p2p_fail(
			reading->err, -EINVAL,
			"no PCI device found, and no line of NCCL or RCCL; for a job's log, run it with NCCL_DEBUG=INFO");
	if (!says_something)
		return 0;

	struct p2p_job_log *log = p2p_alloc(arena, 1, sizeof(*log));
	if (!log)
		return p2p_fail_memory(reading->err);
	*log = p->log;
	if (p->names_nccl || p->names_rccl || p->log.has_results || p->log.has_failed)
		log->library = p->names_rccl || (!p->names_cuda && has_only_amd_gpus(reading))
				       ? "rccl"
				       : "nccl";
	log->version = p2p_import(arena, log->version);
	log->p2p_disable = p2p_import(arena, log->p2p_disable);
	log->p2p_level = p2p_import(arena, log->p2p_level);
	log->warning = p->warning[0] ? p2p_import(arena, p->warning) : NULL;
	EACH(seen, p->messages)
		P2P_APPEND(arena, log->messages, keep_message(arena, &p->data, seen));
	reading->machine->job = log;
	return p2p_hosts_finish(&p->hosts, reading->hw, reading->machine, log, reading->err);
}

#define REMEDY "To hold the log against its machine, give a capture with a second --from:"

const struct p2p_format p2p_format_job_log = {
	.detect = detect,
	.source = { .unread_remedy = REMEDY,
		    .incomplete_remedy = REMEDY,
		    .remedy_command = "sudo p2pctl capture > machine.json" },
	.state_size = sizeof(struct parser),
	.parse = parse,
	.end_file = end_file,
	.finish = finish,
};
