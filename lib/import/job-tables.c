/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "base/text.h"
#include "import/job-tables.h"

/* Below this, a collective's rate is mostly latency. */
#define LEAST_BYTES (32 * MIB)

/* Such as 19.60, in MB/s. A launcher's label may follow, as in 19.60[0]. */
static bool parse_rate(const char *word, uint64_t *ret)
{
	size_t whole = strspn(word, "0123456789");
	size_t length =
		whole + 1 + (word[whole] == '.' ? strspn(word + whole + 1, "0123456789") : 0);

	if (!whole || whole > 9 || length == whole + 1 || (word[length] && word[length] != '['))
		return false;
	*ret = (uint64_t)(strtod(word, NULL) * 1000 + 0.5);
	return true;
}

/* "Rank 0 Group 0 Pid 9 on HOST device 0 [0000:17:00] NAME"; the address may be just [0x17]. */
static void parse_rank(struct p2p_draft_hosts *hosts, const struct p2p_words *words, size_t device)
{
	struct p2p_log_device found = { .nvml_number = P2P_NO_DEVICE };
	const char *place = startswith(p2p_word(words, device + 2), "[");
	uint64_t bus = 0;

	if (!place || !strchr(place, ']') || !streq(p2p_word(words, device - 2), "on") ||
	    !p2p_parse_count(p2p_word(words, device + 1), 0xff, &found.runtime_number))
		return;
	p2p_hosts_enter(hosts, p2p_word(words, device - 1), false);
	if (startswith(place, "0x") && p2p_scan_hex(place, 0xff, &bus))
		found.address = P2P_ADDRESS(0, bus, 0);
	else
		p2p_address_parse(p2p_label("%.*s.0", (int)strcspn(place, ".]"), place).text,
				  &found.address);
	if (found.address)
		p2p_hosts_add_device(hosts, found);
}

/* The index of the type in "SIZE COUNT TYPE ...", or 0. */
static size_t find_type(const struct p2p_words *words, uint64_t *ret_bytes)
{
	static const char *const types[] = { "float", "half",   "double", "bfloat16",
					     "int8",  "uint8",  "int32",  "uint32",
					     "int64", "uint64", NULL };
	uint64_t count;

	for (size_t i = 2; i < words->count; i++)
		if (p2p_parse_count(words->items[i - 1], UINT64_MAX, &count) &&
		    p2p_parse_count(words->items[i - 2], UINT64_MAX, ret_bytes) &&
		    p2p_word_index(types, words->items[i]) >= 0)
			return i;
	return 0;
}

/*
 * The columns vary with the version, but each half of a row ends in algbw, busbw and a count of
 * wrong values. Old versions give the largest error there, where a small one is only rounding.
 */
static void parse_results(struct p2p_job_log *log, const struct p2p_words *words)
{
	uint64_t bytes = 0, rate = 0;
	size_t type = find_type(words, &bytes), rates = 0;

	for (size_t i = type + 1; type && i < words->count; i++) {
		const char *word = words->items[i];

		if (parse_rate(word, &rate)) {
			rates++;
			continue;
		}
		if ((rates == 2 || rates == 3) &&
		    (isdigit((uint8_t)word[0]) || startswith(word, "N/A"))) {
			char *end;
			double wrong = strtod(word, &end);

			log->has_results = true;
			log->has_wrong_results |= wrong >= 1 && (!*end || *end == '[');
			if (bytes >= LEAST_BYTES)
				log->bus_mb_per_s = MAX(log->bus_mb_per_s, rate);
		}
		rates = 0;
	}
}

static uint64_t hex_after(const struct p2p_words *words, const char *key)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *rest = startswith(words->items[i], key);

		if (rest)
			return strtoull(rest[0] ? rest : p2p_word(words, i + 1), NULL, 16);
	}
	return UINT64_MAX;
}

/* "Device: 0, NAME, pciBusID: 81, pciDeviceID: 0, pciDomainID:0" */
static void parse_device(struct p2p_draft_hosts *hosts, const struct p2p_words *words,
			 size_t device)
{
	uint64_t domain = hex_after(words, "pciDomainID:"), bus = hex_after(words, "pciBusID:"),
		 slot = hex_after(words, "pciDeviceID:");

	if (domain < UINT32_MAX && bus <= 0xff && slot <= 0x1f)
		p2p_hosts_add_device(hosts, (struct p2p_log_device){
						    P2P_ADDRESS(domain, bus, slot << 3),
						    strtoull(p2p_word(words, device + 1), NULL, 10),
						    P2P_NO_DEVICE });
}

/* "Device=0 CAN Access Peer Device=1" */
static void parse_access(struct p2p_draft_hosts *hosts, const struct p2p_words *words,
			 size_t access)
{
	const char *from = startswith(p2p_word(words, access - 2), "Device=");
	const char *to = startswith(p2p_word(words, access + 2), "Device=");
	struct p2p_log_pair pair = {};

	if (!from || !to || !p2p_parse_count(from, 0xff, &pair.a) ||
	    !p2p_parse_count(to, 0xff, &pair.b))
		return;
	pair.transport = streq(p2p_word(words, access - 1), "CAN") ? P2P_VIA_P2P : P2P_VIA_SHM;
	p2p_hosts_add_copy(hosts, pair);
}

static enum p2p_job_matrix parse_title(const struct p2p_words *words)
{
	size_t first = p2p_words_find(words, "Unidirectional");

	if (streq(p2p_word(words, first + 1), "P2P=Disabled"))
		return P2P_MATRIX_P2P_OFF;
	if (streq(p2p_word(words, first + 1), "P2P=Enabled") &&
	    !streq(p2p_word(words, first + 4), "Reads)"))
		return P2P_MATRIX_P2P_ON;
	return P2P_MATRIX_OTHER;
}

/* A row is the device's number, and a rate for each column. */
static void parse_matrix_row(const struct p2p_job_tables *tables, struct p2p_draft_hosts *hosts,
			     const struct p2p_words *words)
{
	size_t first = words->count - tables->columns;
	struct p2p_log_pair pair = {};

	if (!p2p_parse_count(p2p_word(words, first - 1), tables->columns - 1, &pair.a))
		return;
	for (pair.b = 0; pair.b < tables->columns; pair.b++) {
		uint64_t *rate =
			tables->matrix == P2P_MATRIX_P2P_ON ? &pair.mb_per_s : &pair.host_mb_per_s;

		if (!parse_rate(p2p_word(words, first + pair.b), rate))
			return;
		*rate = MAX(*rate, 1); /* 0 would mean that it was not measured */
		p2p_hosts_add_copy(hosts, pair);
	}
}

static bool has_word(const struct p2p_words *words, const char *word)
{
	return p2p_words_find(words, word) < words->count;
}

/* "D\D 0 1 2 3" */
static size_t count_columns(const struct p2p_words *words)
{
	for (size_t i = 0; i < words->count; i++)
		if (startswith(words->items[i], "D\\"))
			return MIN(words->count - i - 1, 0xff);
	return 0;
}

void p2p_job_tables_parse(struct p2p_job_tables *tables, struct p2p_draft_hosts *hosts,
			  struct p2p_job_log *log, const struct p2p_words *words)
{
	if (has_word(words, "Matrix"))
		*tables = (struct p2p_job_tables){ parse_title(words) };
	else if (tables->matrix && !tables->columns)
		tables->columns = count_columns(words);
	else if (tables->matrix)
		parse_matrix_row(tables, hosts, words);

	parse_rank(hosts, words, p2p_words_find(words, "device"));
	parse_results(log, words);
	if (has_word(words, "pciBusID:"))
		parse_device(hosts, words, p2p_words_find(words, "Device:"));
	if (has_word(words, "Access"))
		parse_access(hosts, words, p2p_words_find(words, "Access"));
	if (streq(p2p_word(words, p2p_words_find(words, "bounds") + 1), "values")) {
		log->has_results = true;
		log->has_wrong_results |= has_word(words, "FAILED");
	}
}
